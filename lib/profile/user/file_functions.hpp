// SPDX-License-Identifier: MIT
#pragma once

#include "core/range_history.hpp"
#include "core/string_pool.hpp"
#include "profile/user/user_elf.hpp"

#include <unordered_map>

namespace ksr {

// The functions of a program or library, from its own symbols and those of its debug file.
class FileFunctions {
public:
    struct Search {
        std::string path; // as it was mapped
        std::string build_id;
        Range mapped; // a part of the file that a process had as code
        std::vector<std::string> debug_folders;
    };

    // The file must be the right one, or null if it is gone. A debug file must have the build ID.
    FileFunctions(const UserElf *file, const Search &search);

    bool has_symtab() const { return has_symtab_; }
    // Empty if no debug file was found.
    const std::string &debug_path() const { return debug_path_; }
    // Demangled. Empty if no function is known to cover that offset in the file.
    std::string_view at(uint64_t offset);

private:
    struct Entry {
        Range range;
        const char *name;
        uint8_t binding;
        bool is_plt;
    };
    struct Code {
        Range in_file;
        uint64_t address;
    };

    void place_by_size(const UserElf &debug_file, Range mapped);
    void add(std::vector<UserElf::Symbol> symbols, bool is_complete);
    void add_symtab(const UserElf &file);
    std::string best_name(uint32_t index) const;

    std::vector<Code> code_;
    std::string debug_path_;
    bool has_symtab_ = false;
    StringPool strings_;
    std::vector<Entry> entries_; // by address, and then the longest first
    RangeHistory innermost_;
    std::unordered_map<uint32_t, std::string> names_; // by entry
};

} // namespace ksr
