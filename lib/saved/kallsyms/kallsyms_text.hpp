// SPDX-License-Identifier: MIT
//
// Reads the lines of /proc/kallsyms, System.map and nm.
#pragma once

#include "core/kernel_map.hpp"

namespace ksr {

constexpr size_t symbol_file_limit = size_t{256} << 20;

// The strings point into the text that was parsed.
struct Listing {
    struct Group {
        std::string_view module;
        std::vector<Row> rows;
        bool scattered = false; // other modules' lines lie between its own

        bool operator==(const Group &) const = default;
    };
    std::vector<Row> core;
    std::vector<Group> modules;
    // Core symbols after which an excerpt says that lines are missing.
    std::vector<uint64_t> gaps;
    // The address in a last line that has no newline, if that line is a core symbol's.
    std::optional<uint64_t> unterminated;
};

// EBADMSG if the text is no symbol list, EPERM if the kernel hid its addresses.
Listing parse_listing(std::string_view text, const std::string &path);

KernelMap to_map(const Listing &listing, uint64_t slide);

// Both steps for a user's file, however it was saved. It must not be compressed.
KernelMap parse_symbol_file(std::string content, const std::string &path, uint64_t slide);

bool has_symbol_line(std::string text);

} // namespace ksr
