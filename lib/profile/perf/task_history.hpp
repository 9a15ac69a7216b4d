// SPDX-License-Identifier: MIT
#pragma once

#include "profile/perf/range_history.hpp"

#include <map>
#include <string>
#include <unordered_map>

namespace ksr {

// The names of threads, and the files that processes had mapped, at each time.
class TaskHistory {
public:
    // An index into texts(), or `nothing`.
    using Text = uint32_t;
    static constexpr uint32_t nothing = RangeHistory::nothing;
    // One life of a process ID, or `nothing`.
    using Process = uint32_t;

    // In any order, and all before finish().
    void name_thread(uint32_t thread, std::string_view name, uint64_t time);
    void fork_thread(uint32_t thread, uint32_t parent, uint64_t time);
    void fork_process(uint32_t process, uint32_t parent, uint64_t time);
    void map_file(uint32_t process, Range range, std::string_view path, uint64_t time);
    void finish();

    const std::vector<std::string> &texts() const { return texts_; }
    Text name_of(uint32_t thread, uint64_t time) const { return at(names_, thread, time); }
    Process process_at(uint32_t id, uint64_t time) const { return at(lives_, id, time); }
    Text file_at(Process process, uint64_t address, uint64_t time) const;

private:
    struct Change {
        enum Kind { name, thread_fork, process_fork, mapping } kind;
        uint32_t task;
        uint32_t value; // a text, or the parent
        uint64_t time;
        Range range;
    };
    struct Life {
        Process parent;
        uint64_t start;
        RangeHistory files;
    };
    using Timelines = std::unordered_map<uint32_t, std::vector<std::pair<uint64_t, uint32_t>>>;

    static uint32_t at(const Timelines &timelines, uint32_t task, uint64_t time);
    Text intern(std::string_view text);
    Process start_process(uint32_t id, Process parent, uint64_t time);

    std::vector<Change> changes_;
    std::vector<std::string> texts_;
    std::map<std::string, Text, std::less<>> text_indexes_;
    Timelines names_;
    Timelines lives_;
    std::vector<Life> processes_;
};

} // namespace ksr
