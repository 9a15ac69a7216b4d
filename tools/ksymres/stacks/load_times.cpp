// SPDX-License-Identifier: MIT
#include "ksymres/stacks/load_times.hpp"

#include <algorithm>

namespace ksr::tool {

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
    // The file's time also rules out a recording from before a suspend, which stops perf's clock,
    // or from an earlier boot with the same addresses.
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

uint64_t LoadTimes::of_bpf_program_at(uint64_t address) {
    if (!bpf_functions_)
        bpf_functions_ = dated_bpf_functions();
    for (const auto &[range, loaded] : *bpf_functions_)
        if (range.contains(address))
            return on_recordings_clock(loaded);
    return never;
}

} // namespace ksr::tool
