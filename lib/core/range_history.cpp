// SPDX-License-Identifier: MIT
#include "core/range_history.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace ksr {

void RangeHistory::add(Range range, uint64_t time, uint32_t value) {
    changes_.push_back({time, value});
    ranges_.push_back(range);
}

// The children of node N are 2N and 2N + 1, and the leaves come last.
void RangeHistory::finish() {
    std::vector<std::pair<uint64_t, uint32_t>> ends;
    ends.reserve(2 * ranges_.size());
    for (const Range range : ranges_)
        for (const uint64_t end : {range.start, std::max(range.start, range.end())})
            ends.emplace_back(end, ends.size());
    ranges_ = std::vector<Range>();
    std::ranges::stable_sort(ends, {}, &std::pair<uint64_t, uint32_t>::first);
    std::vector<uint32_t> leaves(ends.size());
    for (const auto &[address, index] : ends) {
        if (bounds_.empty() || bounds_.back() != address)
            bounds_.push_back(address);
        leaves[index] = bounds_.size() - 1;
    }

    const auto for_each_node = [&](auto visit) {
        for (size_t change = changes_.size(); change-- != 0;) {
            size_t low = leaves[2 * change] + bounds_.size();
            for (size_t high = leaves[2 * change + 1] + bounds_.size(); low < high;
                 low /= 2, high /= 2) {
                if (low % 2 != 0)
                    visit(low++, change);
                if (high % 2 != 0)
                    visit(--high, change);
            }
        }
    };
    lists_.assign(2 * bounds_.size() + 1, 0);
    for_each_node([&](size_t node, size_t) { ++lists_[node]; });
    std::partial_sum(lists_.begin(), lists_.end(), lists_.begin());
    listed_.resize(lists_.back());
    for_each_node([&](size_t node, size_t change) { listed_[--lists_[node]] = change; });
}

uint32_t RangeHistory::at(uint64_t address, uint64_t time) const {
    const size_t above = std::ranges::upper_bound(bounds_, address) - bounds_.begin();
    const auto time_of = [&](uint32_t change) { return changes_[change].time; };
    int64_t latest = -1;
    for (size_t node = above == 0 ? 0 : bounds_.size() + above - 1; node != 0; node /= 2) {
        const std::span list(listed_.data() + lists_[node], listed_.data() + lists_[node + 1]);
        if (list.empty() || list.back() < latest)
            continue;
        if (const auto later = std::ranges::upper_bound(list, time, {}, time_of);
            later != list.begin())
            latest = std::max<int64_t>(latest, later[-1]);
    }
    return latest < 0 ? nothing : changes_[latest].value;
}

} // namespace ksr
