// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "live/ebpf/module_tracepoints.hpp"

#include "live/ebpf/loading.hpp"
#include "live/ebpf/tracepoint_counter.hpp"

#include <sched.h>
#include <unistd.h>

namespace ksr {
namespace {

constexpr uint32_t ring_size = 64 << 10;

struct Record {
    uint32_t length; // and BPF_RINGBUF_BUSY_BIT
    uint32_t page_offset;
    uint64_t time;
    uint64_t is_load;
};

Fd attach_recorder(const Fd &ring, const char *tracepoint, bool is_load) {
    constexpr int size = sizeof(Record) - BPF_RINGBUF_HDR_SZ;
    Assembler as;
    as.call(BPF_FUNC_ktime_get_ns);
    as.store(BPF_REG_10, -size, BPF_REG_0);
    as.set(BPF_REG_0, is_load);
    as.store(BPF_REG_10, -size + 8, BPF_REG_0);
    as.point_to_map(BPF_REG_1, ring);
    as.point(BPF_REG_2, BPF_REG_10, -size);
    as.set(BPF_REG_3, size);
    as.set(BPF_REG_4, BPF_RB_FORCE_WAKEUP);
    as.call(BPF_FUNC_ringbuf_output);
    as.set(BPF_REG_0, 0);
    as.leave();
    return attach_to_tracepoint(load_program(BPF_PROG_TYPE_RAW_TRACEPOINT, as), tracepoint);
}

} // namespace

ModuleTracepoints::ModuleTracepoints()
    : ring_(create_ring_buffer(ring_size)),
      consumer_(ring_, getpagesize(), SharedMemory::Access::write),
      producer_(ring_, getpagesize() + 2 * ring_size, SharedMemory::Access::read, getpagesize()),
      loads_(attach_recorder(ring_, "module_load", true)),
      frees_(attach_recorder(ring_, "module_free", false)) {}

ModuleTracepoints::Batch ModuleTracepoints::take() {
    const auto produced = [&] {
        return __atomic_load_n(producer_.as<unsigned long>(), __ATOMIC_ACQUIRE);
    };
    const unsigned long first = *consumer_.as<unsigned long>();
    const unsigned long end = produced();
    Batch batch;
    for (unsigned long at = first; at != end; at += sizeof(Record)) {
        const auto *record =
            reinterpret_cast<const Record *>(producer_.data() + getpagesize() + at % ring_size);
        // Its writer cannot be preempted, and is a few instructions from done.
        while (__atomic_load_n(&record->length, __ATOMIC_ACQUIRE) & BPF_RINGBUF_BUSY_BIT)
            sched_yield();
        (record->is_load ? batch.loads : batch.frees).push_back(record->time);
    }
    __atomic_store_n(consumer_.as<unsigned long>(), end, __ATOMIC_SEQ_CST);
    batch.lost = produced() - first + sizeof(Record) >= ring_size;
    return batch;
}

} // namespace ksr
