// SPDX-License-Identifier: MIT
#include "core/timeline.hpp"

#include "base/error.hpp"
#include "core/spans.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace ksr {
namespace {

uint64_t memory_of(const Stay &stay) {
    constexpr uint64_t indexing = 192; // the nodes of the maps, for each range
    const Image *image = std::get_if<Image>(&stay.code);
    return sizeof stay + indexing * (1 + stay.ranges().size()) +
           (image ? image->symbols.bytes().view.size() : std::get<Span>(stay.code).name.size());
}

// Equal for two loads that give every address the same name.
auto likeness(const Stay &stay) {
    const Image *image = std::get_if<Image>(&stay.code);
    const Span *span = std::get_if<Span>(&stay.code);
    using Text = std::string_view;
    return image ? std::tuple(Text(image->module.name), Text(image->module.build_id),
                              image->symbols.bytes().view, image->symbols.base())
                 : std::tuple(Text(span->name), Text(), Text(), span->start);
}

// In the order of /proc/kallsyms: modules newest first, then BPF code oldest first.
void add_code(const std::vector<const Stay *> &stays, KernelMap &map) {
    const size_t first_module = map.images.size();
    std::vector<Span> spans;
    for (const Stay *stay : stays) {
        if (const Image *image = std::get_if<Image>(&stay->code))
            map.images.push_back(*image);
        else
            spans.push_back(std::get<Span>(stay->code));
    }
    std::reverse(map.images.begin() + static_cast<ptrdiff_t>(first_module), map.images.end());
    set_bpf_code(map, std::move(spans));
}

} // namespace

std::vector<Range> Stay::ranges() const {
    const Image *image = std::get_if<Image>(&code);
    std::vector<Range> all = image ? image->extents : std::vector{std::get<Span>(code).reach};
    std::erase_if(all, [](Range range) { return range.end() <= range.start; });
    return all;
}

Timeline::Place::Place(Range range)
    : size_bits(std::bit_width(range.size) - 1), start(range.start), size(range.size) {}

void Timeline::apply(const Changes &changes) {
    if (first_ == 0)
        first_ = changes.time;
    last_ = std::max(last_, changes.time);
    for (const Stay &stay : changes.arrivals)
        add(stay);
    for (const auto &[id, until] : changes.departures) {
        const auto stay = stays_.find(id);
        if (stay == stays_.end() || stay->second.until != end_of_time || until == end_of_time)
            throw Error(EBADMSG, "code goes that had not come");
        stay->second.until = until;
        if (until < stay->second.from)
            remove(id);
        else
            ended_.push_back(id);
    }
    for (const Doubt &doubt : changes.doubts)
        add(doubt);
    while (memory_ > memory_limit_ &&
           (!ended_.empty() || !std::ranges::all_of(doubts_, &std::deque<Doubt>::empty)))
        forget_oldest();
}

void Timeline::add(const Stay &stay) {
    const auto [added, is_new] = stays_.try_emplace(stay.id, stay);
    if (!is_new)
        throw Error(EBADMSG, "code comes twice");
    memory_ += memory_of(stay);
    for (const Range range : stay.ranges()) {
        const Place place(range);
        places_[place][{stay.from, stay.id}] = &added->second;
        size_bits_in_use_ |= uint64_t{1} << place.size_bits;
        hull_ = hull_.size == 0 ? range
                                : Range::between(std::min(hull_.start, range.start),
                                                 std::max(hull_.end(), range.end()));
    }
}

void Timeline::add(Doubt doubt) {
    std::deque<Doubt> &alike = doubts_.at(doubt.reason);
    for (; !alike.empty() && alike.back().until >= doubt.from; alike.pop_back()) {
        doubt.from = std::min(doubt.from, alike.back().from);
        doubt.until = std::max(doubt.until, alike.back().until);
        memory_ -= sizeof doubt;
    }
    alike.push_back(doubt);
    memory_ += sizeof doubt;
}

void Timeline::remove(uint64_t id) {
    const Stay &stay = stays_.at(id);
    for (const Range range : stay.ranges())
        if (const auto place = places_.find(Place(range));
            place != places_.end() && place->second.erase({stay.from, id}) && place->second.empty())
            places_.erase(place);
    memory_ -= memory_of(stay);
    stays_.erase(id);
}

void Timeline::forget_oldest() {
    uint64_t until = ended_.empty() ? end_of_time : stays_.at(ended_.front()).until;
    std::deque<Doubt> *older = nullptr;
    for (std::deque<Doubt> &alike : doubts_) {
        if (!alike.empty() && alike.front().until <= until) {
            until = alike.front().until;
            older = &alike;
        }
    }
    if (older) {
        older->pop_front();
        memory_ -= sizeof(Doubt);
    } else {
        remove(ended_.front());
        ended_.pop_front();
    }
    first_ = std::max(first_, std::min(until, last_) + 1);
}

Timeline::Found Timeline::find(uint64_t address, uint64_t time) const {
    Found found;
    for (uint64_t left = size_bits_in_use_; left != 0; left &= left - 1) {
        const unsigned bits = std::countr_zero(left);
        for (auto each = places_.upper_bound({bits, address}); each != places_.begin();) {
            const auto &[place, occupants] = *--each;
            if (place.size_bits != bits || (address - place.start) >> bits > 1)
                break;
            const Range range{place.start, place.size};
            if (!range.contains(address))
                continue;
            found.was_ever_held = true;
            auto latest = occupants.upper_bound({time, UINT64_MAX});
            if (latest != occupants.begin() && time <= std::min((--latest)->second->until, last_))
                return {latest->second, range, true};
        }
    }
    return found;
}

ksymres_miss Timeline::miss_at(uint64_t time) const {
    if (time < first_ || time > last_)
        return KSYMRES_MISS_OUTSIDE;
    for (const ksymres_miss reason :
         {KSYMRES_MISS_LOST, KSYMRES_MISS_UNSEEN, KSYMRES_MISS_NEAR_CHANGE}) {
        const auto doubt = std::ranges::lower_bound(doubts_[reason], time, {}, &Doubt::until);
        if (doubt != doubts_[reason].end() && doubt->from <= time)
            return reason;
    }
    return KSYMRES_MISS_NO_SYMBOL;
}

void Timeline::add_code_at(uint64_t time, KernelMap &map) const {
    std::vector<const Stay *> present;
    for (const auto &[id, stay] : stays_)
        if (stay.from <= time && time <= std::min(stay.until, last_))
            present.push_back(&stay);
    add_code(present, map);
}

bool Timeline::add_unshared_code(KernelMap &map) const {
    std::vector<const Stay *> distinct;
    std::vector<std::pair<Range, const Stay *>> held;
    std::set<decltype(likeness(std::declval<Stay>()))> seen;
    for (const auto &[id, stay] : stays_) {
        if (!seen.insert(likeness(stay)).second)
            continue;
        distinct.push_back(&stay);
        for (const Range range : stay.ranges())
            held.emplace_back(range, &stay);
    }
    std::ranges::sort(held, {}, [](const auto &each) { return each.first.start; });
    std::set<const Stay *> shared;
    std::pair<Range, const Stay *> furthest{};
    for (const auto &[range, stay] : held) {
        if (range.start < furthest.first.end() && stay != furthest.second)
            shared.insert({stay, furthest.second});
        if (range.end() > furthest.first.end())
            furthest = {range, stay};
    }
    std::erase_if(distinct, [&](const Stay *stay) { return shared.contains(stay); });
    add_code(distinct, map);
    return shared.empty();
}

} // namespace ksr
