// SPDX-License-Identifier: MIT
#include "profile/perf/task_history.hpp"

#include <algorithm>
#include <unordered_map>

namespace ksr {

void TaskHistory::name_thread(uint32_t thread, std::string_view name, uint64_t time) {
    changes_.push_back({Change::name, thread, names_.index_of(std::string(name)), time});
}

void TaskHistory::fork_thread(uint32_t thread, uint32_t parent, uint64_t time) {
    changes_.push_back({Change::thread_fork, thread, parent, time});
}

void TaskHistory::fork_process(uint32_t process, uint32_t parent, uint64_t time) {
    changes_.push_back({Change::process_fork, process, parent, time});
}

void TaskHistory::exec(uint32_t process, uint64_t time) {
    changes_.push_back({Change::exec, process, 0, time});
}

void TaskHistory::map_file(uint32_t process, Range range, uint64_t offset, MappedFile file,
                           uint64_t time) {
    changes_.push_back({Change::mapping, process, static_cast<uint32_t>(mappings_.size()), time});
    mappings_.push_back({range, offset, time, process, files_.index_of(std::move(file))});
}

void TaskHistory::finish() {
    using Latest = std::unordered_map<uint32_t, uint32_t>;
    Latest names, spaces;
    const auto find = [](const Latest &latest, uint32_t task) {
        const auto known = latest.find(task);
        return known == latest.end() ? nothing : known->second;
    };

    std::ranges::stable_sort(changes_, {}, &Change::time);
    for (const auto &[kind, task, value, time] : changes_) {
        if (kind == Change::name || kind == Change::thread_fork) {
            const uint32_t name = kind == Change::name ? value : find(names, value);
            thread_names_.add({task, 1}, time, names[task] = name);
            continue;
        }
        if (kind != Change::mapping || !spaces.contains(task)) {
            AddressSpace space{kind == Change::process_fork ? find(spaces, value) : nothing, time};
            // Skipping parents that mapped nothing keeps a long line of forks quick to search.
            if (space.parent != nothing && !spaces_[space.parent].has_mappings)
                space = {spaces_[space.parent].parent, spaces_[space.parent].fork_time};
            space.start = kind == Change::mapping ? 0 : time;
            process_spaces_.add({task, 1}, time, spaces[task] = spaces_.size());
            spaces_.push_back(std::move(space));
        }
        if (kind == Change::mapping) {
            AddressSpace &space = spaces_[spaces[task]];
            space.mappings.add(mappings_[value].range, time, value);
            space.has_mappings = true;
            mappings_[value].process_start = space.start;
        }
    }
    changes_ = std::vector<Change>();
    thread_names_.finish();
    process_spaces_.finish();
    for (AddressSpace &space : spaces_)
        space.mappings.finish();
}

const UserMapping *TaskHistory::mapping_at(uint32_t space, uint64_t address, uint64_t time) const {
    for (; space != nothing; space = spaces_[space].parent) {
        if (const uint32_t index = spaces_[space].mappings.at(address, time); index != nothing)
            return &mappings_[index];
        time = spaces_[space].fork_time;
    }
    return nullptr;
}

} // namespace ksr
