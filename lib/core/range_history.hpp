// SPDX-License-Identifier: MIT
#pragma once

#include "core/answer.hpp"

#include <vector>

namespace ksr {

// What lay at each address at each time. A change holds until a later one covers it.
//
// It is a segment tree, so a look-up takes logarithmic time however the ranges overlap.
class RangeHistory {
public:
    static constexpr uint32_t nothing = UINT32_MAX;

    // In order of time, and all before finish(). Of two with one time, the later covers the other.
    void add(Range range, uint64_t time, uint32_t value);
    void finish();

    uint32_t at(uint64_t address, uint64_t time = UINT64_MAX) const;

private:
    struct Change {
        uint64_t time;
        uint32_t value;
    };

    std::vector<Change> changes_;
    std::vector<Range> ranges_;    // of each change, until finish()
    std::vector<uint64_t> bounds_; // sorted; a leaf of the tree lies between each two
    // Each node lists the changes that cover it but not its parent, oldest first. The lists are
    // joined, and `lists_` has where each starts.
    std::vector<uint32_t> listed_;
    std::vector<uint32_t> lists_;
};

} // namespace ksr
