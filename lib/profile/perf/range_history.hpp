// SPDX-License-Identifier: MIT
#pragma once

#include "core/answer.hpp"

#include <vector>

namespace ksr {

// What lay at each address at each time. A change holds until a later one covers it.
class RangeHistory {
public:
    static constexpr uint32_t nothing = UINT32_MAX;

    // In order of time, and all before finish().
    void add(Range range, uint64_t time, uint32_t value);
    void finish();

    uint32_t at(uint64_t address, uint64_t time) const;

private:
    struct Change {
        uint64_t start;
        uint64_t end;
        uint64_t time;
        uint64_t furthest_end; // of this and all before it
        uint32_t value;
        uint32_t sequence;
        uint32_t first_alike; // the index of the first change with this range
    };

    std::vector<Change> changes_; // by range, and then by time
};

} // namespace ksr
