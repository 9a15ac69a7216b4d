// SPDX-License-Identifier: MIT
#include "profile/stack_counts.hpp"

#include "base/checksum.hpp"
#include "base/failure.hpp"

#include <algorithm>

namespace ksr {

void StackCounts::add(Frames frames, uint64_t count) {
    if (frames.empty() || count == 0)
        return;
    // pprof's counts are signed.
    if (count > INT64_MAX - total_)
        throw Failure(exit_bad_input, "the counts add up to more than 63 bits hold");
    total_ += count;
    if (2 * stacks_.size() >= slots_.size())
        grow();

    const uint32_t hash =
        checksum({reinterpret_cast<const char *>(frames.data()), frames.size_bytes()});
    const size_t mask = slots_.size() - 1;
    size_t slot = hash & mask;
    for (; slots_[slot] != 0; slot = (slot + 1) & mask) {
        Stack &stack = stacks_[slots_[slot] - 1];
        if (stack.hash == hash && stack.depth == frames.size() &&
            std::equal(frames.begin(), frames.end(), stack.start)) {
            stack.count += count;
            return;
        }
    }
    stacks_.push_back({store(frames), static_cast<uint32_t>(frames.size()), hash, count});
    slots_[slot] = stacks_.size();
}

// In blocks that never move, since one growing array would need twice the memory.
const uint32_t *StackCounts::store(Frames frames) {
    constexpr size_t block_size = 1 << 16;
    if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < frames.size())
        blocks_.emplace_back().reserve(std::max(block_size, frames.size()));
    std::vector<uint32_t> &block = blocks_.back();
    return &*block.insert(block.end(), frames.begin(), frames.end());
}

void StackCounts::grow() {
    slots_.assign(std::max<size_t>(2 * slots_.size(), 1024), 0);
    const size_t mask = slots_.size() - 1;
    for (size_t i = 0; i < stacks_.size(); ++i) {
        size_t slot = stacks_[i].hash & mask;
        while (slots_[slot] != 0)
            slot = (slot + 1) & mask;
        slots_[slot] = i + 1;
    }
}

void StackCounts::sort() {
    slots_ = {};
    std::ranges::sort(stacks_, std::ranges::lexicographical_compare, &Stack::frames);
}

} // namespace ksr
