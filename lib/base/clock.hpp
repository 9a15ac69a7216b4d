// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>
#include <ctime>

namespace ksr {

using WallTime = std::chrono::sys_time<std::chrono::nanoseconds>;

inline std::chrono::nanoseconds duration_of(timespec time) {
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

inline std::chrono::nanoseconds read_clock(clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return duration_of(now);
}

inline WallTime time_of_boot() {
    return std::chrono::system_clock::now() - read_clock(CLOCK_BOOTTIME);
}

} // namespace ksr
