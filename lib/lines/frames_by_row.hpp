// SPDX-License-Identifier: MIT
#pragma once

#include "lines/flat.hpp"

#include <bit>
#include <ksymres/lines.h>

namespace ksr {

struct FrameAt {
    uint64_t address;
    const ksymres_frame *frame;
};

// The place of an address among a power of two of slots, of which there are at least two.
inline size_t slot_of(uint64_t address, size_t slot_count) {
    return address * 0x9e3779b97f4a7c15 >> (64 - std::countr_zero(slot_count));
}

// The frames that a table has made, by the address at which their row starts. Unlike a standard
// map, it can be prefetched.
class FramesByRow {
public:
    // GCC drops the call of a function that only prefetches.
    [[gnu::always_inline]] void prefetch(uint64_t address) const {
        __builtin_prefetch(&slots_[slot_of(address, slots_.size())]);
    }

    size_t size() const { return count_; }
    const ksymres_frame *find(uint64_t address) { return slot_for(address).frame; }

    void add(const FrameAt &added) {
        slot_for(added.address) = added;
        if (++count_ <= slots_.size() / 2)
            return;
        constexpr size_t large = 1 << 18;
        const size_t size = slots_.size() * (slots_.size() < large ? 4 : 2);
        std::vector<FrameAt> old = ready_array<FrameAt>(size);
        old.swap(slots_);
        for (const FrameAt &each : old)
            if (each.frame)
                slot_for(each.address) = each;
    }

private:
    FrameAt &slot_for(uint64_t address) {
        size_t at = slot_of(address, slots_.size());
        while (slots_[at].frame && slots_[at].address != address)
            at = (at + 1) & (slots_.size() - 1);
        return slots_[at];
    }

    std::vector<FrameAt> slots_{4};
    size_t count_ = 0;
};

} // namespace ksr
