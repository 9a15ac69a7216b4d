// SPDX-License-Identifier: MIT
#pragma once

#include "core/answer.hpp"
#include "saved/image/kallsyms_search.hpp"

namespace ksr {

// A table of which only the names have been found.
struct KallsymsNames {
    PackedKallsyms packed; // of its target, only the byte order is known
    Range extent;          // in the search area, from the count to the end of the last array
};

// Tries each place and encoding of the addresses, and returns the first that the kernel's own
// pointers confirm. A wrong reading can be in perfect order too.
std::optional<FoundKallsyms> find_kallsyms_addresses(const SearchArea &area,
                                                     const KallsymsNames &names);

} // namespace ksr
