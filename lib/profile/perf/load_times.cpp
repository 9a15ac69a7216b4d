// SPDX-License-Identifier: MIT
#include "profile/perf/load_times.hpp"

#include <algorithm>

namespace ksr {
namespace {

// Whether KASLR has moved the kernel, so that a recording with the same address is of this boot.
bool is_randomized(uint64_t text) {
    // x86-64 and RISC-V link it at or below this address, and arm64 where these bits are zero.
    constexpr uint64_t highest_link_address = 0xffffffff811fffff, arm64_random_bits = 0x3f00000000;
    return text >> 32 == UINT32_MAX ? text > highest_link_address
                                    : text >> 63 != 0 && (text & arm64_random_bits) != 0;
}

} // namespace

LoadTimes::LoadTimes(const Recording &recording) : recording_(recording), clock_(recording) {
    std::vector<uint64_t> times;
    for (const LoadedCode &code : recording.code.all())
        if (code.kind == LoadedCode::Kind::module)
            times.push_back(of_module(code.name));
    std::ranges::sort(times);
    if (!times.empty())
        median_of_modules_ = times[(times.size() - 1) / 2];
}

uint64_t LoadTimes::of_module(const std::string &name) const {
    const std::optional<WallTime> seen = module_first_seen(name);
    return seen ? clock_.at(*seen) : never;
}

bool LoadTimes::proves_module_at(const std::string &name, uint64_t time) const {
    const std::optional<WallTime> seen = module_first_seen(name);
    return seen && is_randomized(recording_.reference_address) && clock_.latest_at(*seen) < time;
}

uint64_t LoadTimes::of_bpf_program_at(uint64_t address) {
    if (!bpf_functions_)
        bpf_functions_ = dated_bpf_functions();
    for (const auto &[range, loaded] : *bpf_functions_)
        if (range.contains(address))
            return clock_.at(loaded);
    return never;
}

} // namespace ksr
