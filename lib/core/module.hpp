// SPDX-License-Identifier: MIT
#pragma once

#include "core/answer.hpp"

#include <string>
#include <vector>

namespace ksr {

struct Region {
    ksymres_region kind;
    Range range; // its size is zero if the source cannot tell
};

struct Module {
    std::string name;
    std::string build_id;
    std::vector<Region> regions; // text first
    // It has finished loading, and `regions` has the start of every one.
    bool complete = false;

    const Region *text() const;
    // The region of an address that is known to be in this module, if that can be told.
    const Region *region_of(uint64_t address, const Symbol &symbol) const;
};

} // namespace ksr
