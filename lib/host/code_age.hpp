// SPDX-License-Identifier: MIT
//
// Since when the running kernel has had its modules and BPF programs.
#pragma once

#include "base/clock.hpp"
#include "core/answer.hpp"

#include <string>
#include <vector>

namespace ksr {

// The kernel keeps no load time for a module. This is when its folder in sysfs was first looked up,
// which is no earlier. It starts again if the kernel drops the folder's inode to free memory.
std::optional<WallTime> module_first_seen(const std::string &name);

struct DatedFunction {
    Range range;
    WallTime loaded;
};
// Empty if the caller may not list BPF programs.
std::vector<DatedFunction> dated_bpf_functions();

// The time that a perf event would record now. Its default clock is the scheduler's, which nothing
// else shows. Nothing if the caller may not use perf.
std::optional<uint64_t> read_perf_clock(std::optional<clockid_t> clock);

} // namespace ksr
