// SPDX-License-Identifier: MIT
//
// Finds the packed table of symbols in a kernel's bytes by its structure alone.
#pragma once

#include "kernel/packed_kallsyms.hpp"

namespace ksr {

struct SearchArea {
    std::string_view bytes;
    // Of the first byte. If it is not known, the bytes must be the whole image.
    std::optional<uint64_t> address;
    // The word size counts only if the architecture is known, and the byte order never does.
    Target target;
    // Where else to look for pointers and relocations. It may contain the bytes.
    std::string_view file;
};

struct FoundKallsyms {
    UnpackedKallsyms table;
    Target target;
    size_t position = 0; // of its count
    // Of the first byte, if it was given or had to be worked out.
    std::optional<uint64_t> area_address;
};

bool has_packed_kallsyms(std::string_view bytes);

// Nothing if there is no trace of a table. EBADMSG if its parts do not agree with each other, or
// with the rest of the kernel.
std::optional<FoundKallsyms> find_kallsyms(const SearchArea &area);

} // namespace ksr
