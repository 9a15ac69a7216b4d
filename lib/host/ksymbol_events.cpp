// SPDX-License-Identifier: MIT
#include "host/ksymbol_events.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <ctime>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace ksr {
namespace {

constexpr size_t ring_size = 128 << 10;
constexpr size_t longest_record = 1024;

// The name follows, and then the time.
struct Record {
    perf_event_header header;
    uint64_t address;
    uint32_t size;
    uint16_t type;
    uint16_t flags;
};

} // namespace

std::vector<Fd> open_ksymbol_events() {
    perf_event_attr attributes{};
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.size = sizeof attributes;
    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.ksymbol = 1;
    attributes.sample_type = PERF_SAMPLE_TIME;
    attributes.sample_id_all = 1;
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.watermark = attributes.wakeup_watermark = 1;
    std::vector<Fd> events;
    // sysconf() miscounts without /sys. The kernel says EINVAL past the last possible processor,
    // and ENODEV for one that is offline.
    for (int cpu = 0;; ++cpu) {
        Fd event(static_cast<int>(
            syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
        if (event)
            events.push_back(std::move(event));
        else if (errno == EINVAL && !events.empty())
            return events;
        else if (errno != ENODEV)
            throw_errno("cannot follow the kernel's BPF code");
    }
}

KsymbolEvents::KsymbolEvents() : events_(open_ksymbol_events()) {
    for (const Fd &event : events_)
        rings_.emplace_back(event, getpagesize() + ring_size, SharedMemory::Access::write);
}

KsymbolEvents::~KsymbolEvents() {
    for (SharedMemory &ring : rings_)
        if (mark_.in_child())
            ring.forget();
}

void KsymbolEvents::drain(const SharedMemory &ring, Batch &batch) {
    auto *control = ring.as<perf_event_mmap_page>();
    const auto head = [&] { return ring.count_at(offsetof(perf_event_mmap_page, data_head)); };
    const uint64_t tail = control->data_tail;
    const auto used = [&] { return head() - static_cast<uint32_t>(tail); };
    const size_t size = used();
    if (size == 0)
        return;
    const char *data = ring.data() + getpagesize();
    std::string records(data + tail % ring_size, std::min(size, ring_size - tail % ring_size));
    records.append(data, size - records.size());
    __atomic_store_n(&control->data_tail, tail + size, __ATOMIC_SEQ_CST);

    // The kernel tells of a loss only with the next record that fits, which may be too late.
    uint64_t time = 0;
    const bool was_full = used() + longest_record > ring_size;
    for (size_t at = 0; at + sizeof(Record) <= size;) {
        Record record{};
        std::memcpy(&record, &records[at], sizeof record);
        const char *name = &records[at + sizeof record];
        const bool had_room = at + longest_record <= ring_size;
        at += record.header.size;
        if (record.header.type != PERF_RECORD_KSYMBOL || !had_room)
            continue;
        std::memcpy(&time, &records[at - sizeof time], sizeof time);
        if (record.type == PERF_RECORD_KSYMBOL_TYPE_BPF)
            waiting_.push_back({time,
                                {record.address, record.size},
                                (record.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0,
                                name});
    }
    if (was_full)
        batch.lost_after = std::min(time, batch.lost_after.value_or(time));
}

KsymbolEvents::Batch KsymbolEvents::take(uint64_t until) {
    Batch batch;
    for (const SharedMemory &ring : rings_)
        drain(ring, batch);
    std::ranges::stable_sort(waiting_, {}, &KsymbolEvent::time);
    const auto later = std::ranges::upper_bound(waiting_, until, {}, &KsymbolEvent::time);
    batch.events.assign(std::make_move_iterator(waiting_.begin()), std::make_move_iterator(later));
    waiting_.erase(waiting_.begin(), later);
    return batch;
}

} // namespace ksr
