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
};

// EBADMSG if the text is no symbol list, EPERM if the kernel hid its addresses.
Listing parse_listing(std::string_view text, const std::string &path);

KernelMap to_map(const Listing &listing, uint64_t slide);

} // namespace ksr
