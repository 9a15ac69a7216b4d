// SPDX-License-Identifier: MIT
#pragma once

#include "core/range_history.hpp"

#include <map>
#include <string>

namespace ksr {

// What a recording says of a file that processes mapped.
struct MappedFile {
    std::string path;
    uint64_t inode = 0;   // zero if it is not recorded
    std::string build_id; // in hex, if the mapping's own record has it
    // Memory with no file is each process's own. This is that process, and otherwise zero.
    uint32_t jit_process = 0;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang 14 takes the 0 that it generates for a pointer
    auto operator<=>(const MappedFile &) const = default;
};

struct UserMapping {
    Range range;
    uint64_t offset; // in the file
    uint64_t time;
    uint32_t process;
    uint32_t file;              // an index into TaskHistory::files()
    uint64_t process_start = 0; // its fork or exec, if that was recorded
};

// The names of threads, and the files that processes had mapped, at each time.
class TaskHistory {
public:
    static constexpr uint32_t nothing = RangeHistory::nothing;

    // In any order, and all before finish().
    void name_thread(uint32_t thread, std::string_view name, uint64_t time);
    void fork_thread(uint32_t thread, uint32_t parent, uint64_t time);
    void fork_process(uint32_t process, uint32_t parent, uint64_t time);
    void exec(uint32_t process, uint64_t time);
    void map_file(uint32_t process, Range range, uint64_t offset, MappedFile file, uint64_t time);
    void finish();

    const std::vector<const std::string *> &names() const { return names_.all; }
    const std::vector<const MappedFile *> &files() const { return files_.all; }

    // An index into names(), or `nothing`.
    uint32_t name_at(uint32_t thread, uint64_t time) const {
        return thread_names_.at(thread, time);
    }
    // A number for mapping_at(). A process gets a new address space at each fork and exec.
    uint32_t address_space_at(uint32_t process, uint64_t time) const {
        return process_spaces_.at(process, time);
    }
    // Null if the recording does not say.
    const UserMapping *mapping_at(uint32_t space, uint64_t address, uint64_t time) const;

private:
    template <class T>
    struct Distinct {
        std::vector<const T *> all;
        std::map<T, uint32_t> indexes;

        uint32_t index_of(T value) {
            const auto [entry, is_new] = indexes.try_emplace(std::move(value), all.size());
            if (is_new)
                all.push_back(&entry->first);
            return entry->second;
        }
    };
    struct Change {
        enum Kind { name, thread_fork, process_fork, exec, mapping } kind;
        uint32_t task;
        uint32_t value; // the index of a name or a mapping, or the parent
        uint64_t time;
    };
    struct AddressSpace {
        // It also has what this one had at that time.
        uint32_t parent = nothing;
        uint64_t fork_time = 0;
        uint64_t start = 0;
        bool has_mappings = false;
        RangeHistory mappings;
    };

    std::vector<Change> changes_;
    Distinct<std::string> names_;
    Distinct<MappedFile> files_;
    std::vector<UserMapping> mappings_;
    std::vector<AddressSpace> spaces_;
    // These have a task's ID for an address.
    RangeHistory thread_names_;
    RangeHistory process_spaces_;
};

} // namespace ksr
