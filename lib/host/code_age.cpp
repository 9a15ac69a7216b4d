// SPDX-License-Identifier: MIT
#include "host/code_age.hpp"

#include "base/error.hpp"
#include "base/shared_memory.hpp"
#include "host/bpf_call.hpp"
#include "host/bpf_programs.hpp"

#include <linux/perf_event.h>
#include <sys/stat.h>

namespace ksr {

std::optional<WallTime> module_first_seen(const std::string &name) {
    struct stat status {};
    if (stat(("/sys/module/" + name).c_str(), &status) != 0)
        return std::nullopt;
    return WallTime(duration_of(status.st_ctim));
}

std::vector<DatedFunction> dated_bpf_functions() {
    const WallTime boot = time_of_boot();
    std::vector<DatedFunction> functions;
    for (const uint32_t id : bpf_program_ids().value_or(std::vector<uint32_t>()))
        if (bpf_prog_info info{}; get_bpf_info(open_bpf_object(BPF_PROG_GET_FD_BY_ID, id), info))
            for (const Range range : bpf_functions({id}))
                functions.push_back({range, boot + std::chrono::nanoseconds(info.load_time)});
    return functions;
}

// The event records the mapping of its own ring, and that record ends with the time.
std::optional<uint64_t> read_perf_clock(std::optional<clockid_t> clock) try {
    perf_event_attr attributes{};
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.size = sizeof attributes;
    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.exclude_kernel = attributes.mmap_data = attributes.sample_id_all = 1;
    attributes.sample_type = PERF_SAMPLE_TIME;
    attributes.use_clockid = clock.has_value();
    attributes.clockid = clock.value_or(0);
    const Fd event(static_cast<int>(
        syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
    const SharedMemory ring(event, size_t{2} * getpagesize(), SharedMemory::Access::write);
    uint64_t time = 0;
    const size_t end = ring.count_at(offsetof(perf_event_mmap_page, data_head));
    if (end < sizeof time)
        return std::nullopt;
    std::memcpy(&time, ring.data() + getpagesize() + end - sizeof time, sizeof time);
    return time;
} catch (const Error &) {
    return std::nullopt;
}

} // namespace ksr
