// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace ksr {

using Frames = std::span<const uint32_t>;

// How often each different stack was seen. The caller gives the numbers their meaning.
class StackCounts {
public:
    struct Stack {
        const uint32_t *start;
        uint32_t depth;
        uint32_t hash;
        uint64_t count;

        Frames frames() const { return {start, depth}; }
    };

    // Ignores a stack with no frames, and a count of zero.
    void add(Frames frames, uint64_t count);
    // Ends the adding.
    void sort();

    const std::vector<Stack> &all() const { return stacks_; }
    uint64_t total() const { return total_; }

private:
    const uint32_t *store(Frames frames);
    void grow();

    std::vector<Stack> stacks_;
    std::vector<uint32_t> slots_; // open addressing; an index into stacks_ plus one
    std::vector<std::vector<uint32_t>> blocks_;
    uint64_t total_ = 0;
};

} // namespace ksr
