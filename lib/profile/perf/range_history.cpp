// SPDX-License-Identifier: MIT
#include "profile/perf/range_history.hpp"

#include <algorithm>
#include <tuple>

namespace ksr {

void RangeHistory::add(Range range, uint64_t time, uint32_t value) {
    changes_.push_back(
        {range.start, range.end(), time, 0, value, static_cast<uint32_t>(changes_.size())});
}

void RangeHistory::finish() {
    std::ranges::sort(changes_, {}, [](const Change &change) {
        return std::tie(change.start, change.end, change.sequence);
    });
    const Change *previous = nullptr;
    for (Change &change : changes_) {
        const bool is_alike =
            previous && previous->start == change.start && previous->end == change.end;
        change.first_alike = is_alike ? previous->first_alike : &change - changes_.data();
        change.furthest_end = std::max(change.end, previous ? previous->furthest_end : 0);
        previous = &change;
    }
}

uint32_t RangeHistory::at(uint64_t address, uint64_t time) const {
    const Change *latest = nullptr;
    auto last = std::ranges::upper_bound(changes_, address, {}, &Change::start);
    while (last != changes_.begin() && last[-1].furthest_end > address) {
        const auto first = changes_.begin() + last[-1].first_alike;
        const auto later = std::ranges::upper_bound(first, last, time, {}, &Change::time);
        if (first->end > address && later != first &&
            (!latest || later[-1].sequence > latest->sequence))
            latest = &later[-1];
        last = first;
    }
    return latest ? latest->value : nothing;
}

} // namespace ksr
