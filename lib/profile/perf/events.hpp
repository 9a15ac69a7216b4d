// SPDX-License-Identifier: MIT
#pragma once

#include "profile/perf/record.hpp"

#include <ctime>
#include <string>
#include <unordered_map>
#include <vector>

namespace ksr {

// A PERF_RECORD_SAMPLE. What its event does not record is zero or empty.
struct Sample {
    size_t event = 0; // an index into the table
    uint64_t ip = 0;
    uint32_t process = 0;
    uint32_t thread = 0;
    uint64_t time = 0;
    uint64_t data_address = 0;
    uint64_t period = 0;
    std::string_view chain;    // words: addresses, innermost first, among PERF_CONTEXT_* markers
    std::string_view raw;      // a tracepoint's fields
    std::string_view branches; // perf_branch_entry structs
};

// The events of a recording, which say what fields its records have.
class EventTable {
public:
    struct Layout {
        uint64_t fields; // PERF_SAMPLE_*
        uint64_t read_format;
        uint64_t branch_format;
        bool has_trailer; // records other than samples end with some of those fields

        bool operator==(const Layout &) const = default;
    };
    struct Event {
        Layout layout;
        uint64_t period; // if it is fixed
        std::string name;
        bool has_samples = false;
    };

    // The body of a record_event.
    void add(std::string_view description);
    void rename(size_t index, std::string_view name);
    void note_sample(std::string_view body) { events_[event_of_sample(body)].has_samples = true; }
    const std::vector<Event> &all() const { return events_; }
    // Nothing for the default, which is the scheduler's. perf gives all events the same.
    std::optional<clockid_t> clock() const { return clock_; }
    // Whether every sample has a time, and on CLOCK_MONOTONIC.
    bool is_monotonic() const { return is_monotonic_; }

    Sample read_sample(std::string_view body) const;
    // Of a record that is no sample. Zero for what perf found when it started.
    uint64_t time_of(std::string_view body) const;

private:
    size_t event_of_sample(std::string_view body) const;

    std::vector<Event> events_;
    bool layouts_differ_ = false;
    std::optional<clockid_t> clock_;
    bool is_monotonic_ = true;
    std::unordered_map<uint64_t, size_t> index_by_id_;
};

} // namespace ksr
