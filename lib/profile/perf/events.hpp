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
        // "dwarf" or "lbr", if the user part of a stack is not in the call chain but must be worked
        // out.
        const char *user_stack_method;
        std::string name; // such as #1, until the recording gives one
        bool has_samples = false;
    };

    // The body of a record_event.
    void add(std::string_view description);
    void rename(size_t index, std::string_view name);
    void rename_by_id(uint64_t id, std::string_view name);
    // For old recordings, which name only tracepoints. It keeps a name that was given.
    void name_tracepoint(uint64_t config, std::string_view name);
    // Returns the sample's time.
    uint64_t note_sample(std::string_view body);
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
    std::unordered_multimap<uint64_t, size_t> unnamed_tracepoints_; // indexes, by config
};

} // namespace ksr
