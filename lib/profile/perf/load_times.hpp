// SPDX-License-Identifier: MIT
#pragma once

#include "host/code_age.hpp"
#include "profile/perf/recording_clock.hpp"

namespace ksr {

// The time, on a recording's clock, from which the running kernel seems to have had some of its
// code. It is `never` if nothing shows that this was before the recording ended.
class LoadTimes {
public:
    static constexpr uint64_t never = RecordingClock::never;

    explicit LoadTimes(const Recording &recording);

    uint64_t of_module(const std::string &name) const;
    uint64_t of_bpf_program_at(uint64_t address);

    // Whether the module was there by then, even if the machine has been suspended or booted since.
    bool proves_module_at(const std::string &name, uint64_t time) const;

    // Whether most of the modules that perf found are known to have been there at this time. perf
    // looks at each when it starts, so one that then seems younger has been loaded again.
    bool knows_most_modules_at(uint64_t time) const { return median_of_modules_ <= time; }

private:
    const Recording &recording_;
    RecordingClock clock_;
    uint64_t median_of_modules_ = never;
    std::optional<std::vector<DatedFunction>> bpf_functions_;
};

} // namespace ksr
