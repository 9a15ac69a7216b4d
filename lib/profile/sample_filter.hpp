// SPDX-License-Identifier: MIT
#pragma once

#include "profile/profile.hpp"

#include <set>

namespace ksr {

// Which samples count, and for how much. An empty list lets all pass.
struct SampleChoice {
    struct Times {
        uint64_t first;
        uint64_t last;
    };

    std::string event; // empty for the first that has samples
    bool by_period = false;
    std::set<uint64_t> pids;
    std::set<std::string, std::less<>> comms;
    std::optional<Times> times;

    // These take the values of --pid, --comm and --time, and throw a Failure for a bad one.
    void add_pids(std::string_view list);
    void add_comms(std::string_view list);
    void set_times(std::string_view range);

    bool has_pid(uint64_t pid) const { return pids.empty() || pids.contains(pid); }
    bool has_comm(std::string_view comm) const { return comms.empty() || comms.contains(comm); }
    bool has_time(uint64_t time) const {
        return !times || (times->first <= time && time <= times->last);
    }
};

// Seconds as perf script prints them, such as 5123.456789, in nanoseconds.
std::optional<uint64_t> parse_sample_time(std::string_view text);

// Keeps the samples of one event, since those of different events do not add up.
class EventFilter {
public:
    explicit EventFilter(const SampleChoice &choice) : choice_(choice) {}

    bool keeps(std::string_view event);
    // Whether it is the event that is counted, or could still become that.
    bool may_keep(std::string_view event) const;
    // Call it for each sample that is counted and has a period.
    void add_period(uint64_t period) {
        periods_ += period;
        ++samples_;
    }
    // Tells the profile what it counts, and the user what was left out.
    void finish(Profile &profile) const;

private:
    const SampleChoice &choice_;
    std::optional<std::string> kept_;
    std::set<std::string, std::less<>> others_;
    uint64_t periods_ = 0;
    uint64_t samples_ = 0;
};

} // namespace ksr
