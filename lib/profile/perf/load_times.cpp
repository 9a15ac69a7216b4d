// SPDX-License-Identifier: MIT
#include "profile/perf/load_times.hpp"

#include <algorithm>

namespace ksr {
namespace {

// Whether KASLR has moved the kernel, so that a recording with the same address is of this boot.
bool is_moved(uint64_t text) {
    // x86-64 and RISC-V link it at or below this address, and arm64 where these bits are zero.
    constexpr uint64_t highest_link_address = 0xffffffff811fffff, arm64_random_bits = 0x3f00000000;
    return text >> 32 == UINT32_MAX ? text > highest_link_address
                                    : text >> 63 != 0 && (text & arm64_random_bits) != 0;
}

} // namespace

LoadTimes::LoadTimes(const Recording &recording)
    : recording_(recording), recordings_now_(read_perf_clock(recording.events.clock())),
      now_(std::chrono::system_clock::now()) {
    std::vector<uint64_t> times;
    for (const LoadedCode &code : recording.code.all())
        if (code.kind == LoadedCode::Kind::module)
            times.push_back(of_module(code.name));
    std::ranges::sort(times);
    if (!times.empty())
        median_of_modules_ = times[(times.size() - 1) / 2];
}

uint64_t LoadTimes::on_recordings_clock(WallTime time) const {
    if (!recordings_now_ || time > recording_.last_written)
        return never;
    const uint64_t age = std::chrono::nanoseconds(now_ - std::min(time, now_)).count();
    // Zero is the time of samples that have none.
    return age < *recordings_now_ ? *recordings_now_ - age : 1;
}

uint64_t LoadTimes::of_module(const std::string &name) const {
    const std::optional<WallTime> seen = module_first_seen(name);
    return seen ? on_recordings_clock(*seen) : never;
}

// A suspend stops perf's clock, and makes all that came before it seem older.
bool LoadTimes::proves_module_at(const std::string &name, uint64_t time) const {
    const auto suspended = read_clock(CLOCK_BOOTTIME) - read_clock(CLOCK_MONOTONIC);
    const std::optional<WallTime> seen = module_first_seen(name);
    return seen && is_moved(recording_.reference_address) &&
           on_recordings_clock(*seen + suspended) < time;
}

uint64_t LoadTimes::of_bpf_program_at(uint64_t address) {
    if (!bpf_functions_)
        bpf_functions_ = dated_bpf_functions();
    for (const auto &[range, loaded] : *bpf_functions_)
        if (range.contains(address))
            return on_recordings_clock(loaded);
    return never;
}

} // namespace ksr
