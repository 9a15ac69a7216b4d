// SPDX-License-Identifier: MIT
#include "profile/perf/task_history.hpp"

#include <algorithm>

namespace ksr {

TaskHistory::Text TaskHistory::intern(std::string_view text) {
    if (const auto known = text_indexes_.find(text); known != text_indexes_.end())
        return known->second;
    texts_.emplace_back(text);
    return text_indexes_.emplace(text, texts_.size() - 1).first->second;
}

void TaskHistory::name_thread(uint32_t thread, std::string_view name, uint64_t time) {
    changes_.push_back({Change::name, thread, intern(name), time});
}

void TaskHistory::fork_thread(uint32_t thread, uint32_t parent, uint64_t time) {
    changes_.push_back({Change::thread_fork, thread, parent, time});
}

void TaskHistory::fork_process(uint32_t process, uint32_t parent, uint64_t time) {
    changes_.push_back({Change::process_fork, process, parent, time});
}

void TaskHistory::map_file(uint32_t process, Range range, std::string_view path, uint64_t time) {
    changes_.push_back({Change::mapping, process, intern(path), time, range});
}

TaskHistory::Process TaskHistory::start_process(uint32_t id, Process parent, uint64_t time) {
    lives_[id].emplace_back(time, processes_.size());
    processes_.push_back({parent, time});
    return processes_.size() - 1;
}

void TaskHistory::finish() {
    std::ranges::stable_sort(changes_, {}, &Change::time);
    for (const auto &[kind, task, value, time, range] : changes_) {
        if (kind == Change::name || kind == Change::thread_fork) {
            const Text name = kind == Change::name ? value : name_of(value, time);
            names_[task].emplace_back(time, name);
        } else if (kind == Change::process_fork) {
            start_process(task, process_at(value, time), time);
        } else {
            Process process = process_at(task, time);
            if (process == nothing)
                process = start_process(task, nothing, time);
            processes_[process].files.add(range, time, value);
        }
    }
    changes_ = {};
    for (Life &process : processes_)
        process.files.finish();
}

uint32_t TaskHistory::at(const Timelines &timelines, uint32_t task, uint64_t time) {
    const auto known = timelines.find(task);
    if (known == timelines.end())
        return nothing;
    const auto later = std::ranges::upper_bound(known->second, std::pair(time, UINT32_MAX));
    return later == known->second.begin() ? nothing : later[-1].second;
}

TaskHistory::Text TaskHistory::file_at(Process process, uint64_t address, uint64_t time) const {
    // A child has what its parent had mapped at the fork.
    for (; process != nothing; process = processes_[process].parent) {
        if (const Text file = processes_[process].files.at(address, time); file != nothing)
            return file;
        time = processes_[process].start;
    }
    return nothing;
}

} // namespace ksr
