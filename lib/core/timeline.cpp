// SPDX-License-Identifier: MIT
#include "core/timeline.hpp"

#include "base/error.hpp"
#include "core/spans.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

namespace ksr {
namespace {

uint64_t memory_of(const CodeLoad &load) {
    constexpr uint64_t indexing = 320; // the nodes of the maps, for each range
    const Image *image = std::get_if<Image>(&load.code);
    return sizeof load + indexing * (1 + load.ranges().size()) +
           (image ? image->symbols.bytes().view.size() : std::get<Span>(load.code).name.size());
}

// Equal for two loads that give every address the same name.
auto likeness(const CodeLoad &load) {
    const Image *image = std::get_if<Image>(&load.code);
    const Span *span = std::get_if<Span>(&load.code);
    using Text = std::string_view;
    return image
               ? std::tuple(Text(image->module.name), Text(image->module.build_id),
                            image->symbols.bytes().view, image->symbols.base(), uint64_t{0})
               : std::tuple(Text(span->name), Text(), Text(), span->start, span->size.value_or(0));
}

Range joined(Range a, Range b) {
    return a.size == 0 ? b : Range::between(std::min(a.start, b.start), std::max(a.end(), b.end()));
}

void for_each_anchor(Range range, const std::function<void(std::pair<unsigned, uint64_t>)> &visit) {
    const unsigned bits = std::bit_width(range.size) - 1;
    const uint64_t last = (range.end() - 1) >> bits << bits;
    visit({bits, last});
    if (last - range.start >= uint64_t{1} << bits)
        visit({bits, last - (uint64_t{1} << bits)});
}

// The loads that give every address the same name.
struct SameCode {
    std::vector<const CodeLoad *> loads; // none if all were withdrawn
    bool is_shared = false;
};

void mark_shared(std::vector<std::pair<Range, SameCode *>> held) {
    std::ranges::sort(held, {}, [](const auto &each) { return each.first.start; });
    std::pair<Range, SameCode *> furthest{};
    for (const auto &[range, code] : held) {
        if (range.start < furthest.first.end() && code != furthest.second)
            code->is_shared = furthest.second->is_shared = true;
        if (range.end() > furthest.first.end())
            furthest = {range, code};
    }
}

// In the order of /proc/kallsyms: modules newest first, then BPF code oldest first.
KernelMap with_code(const std::vector<const CodeLoad *> &loads, KernelMap map) {
    const size_t first_module = map.images.size();
    std::vector<Span> spans;
    for (const CodeLoad *load : loads) {
        if (const Image *image = std::get_if<Image>(&load->code))
            map.images.push_back(*image);
        else
            spans.push_back(std::get<Span>(load->code));
    }
    std::reverse(map.images.begin() + static_cast<ptrdiff_t>(first_module), map.images.end());
    set_bpf_code(map, std::move(spans));
    return map;
}

} // namespace

std::vector<Range> CodeLoad::ranges() const {
    const Image *image = std::get_if<Image>(&code);
    std::vector<Range> all = image ? image->extents : std::vector{std::get<Span>(code).reach};
    std::erase_if(all, [](Range range) { return range.end() <= range.start; });
    return all;
}

void Timeline::apply(const Changes &changes) {
    if (first_ == 0) {
        first_ = changes.time;
        last_initial_id_ = changes.loads.empty() ? 0 : changes.loads.back().id;
    }
    last_ = std::max(last_, changes.time);
    for (const CodeLoad &load : changes.loads)
        add(load);
    for (const auto &[id, until] : changes.unloads) {
        const auto load = loads_.find(id);
        if (load == loads_.end() || load->second.until != end_of_time || until == end_of_time)
            throw Error(EBADMSG, "it unloads code that was not loaded");
        load->second.until = until;
        if (until >= load->second.from) {
            ended_.push_back(id);
            continue;
        }
        if (memory_limit_ == UINT64_MAX)
            withdrawn_.push_back(load->second);
        remove(id);
    }
    for (const HistoryGap &gap : changes.gaps)
        add(gap);
    while (memory_ > memory_limit_ &&
           (!ended_.empty() || !std::ranges::all_of(gaps_, &std::deque<HistoryGap>::empty)))
        forget_oldest();
}

void Timeline::add(const CodeLoad &load) {
    const auto [added, is_new] = loads_.try_emplace(load.id, load);
    if (!is_new)
        throw Error(EBADMSG, "two loads of code have one ID");
    const CodeLoad *stored = &added->second;
    memory_ += memory_of(load);
    for (const Range range : load.ranges()) {
        hull_ = joined(hull_, range);
        for_each_anchor(range, [&](Anchor anchor) {
            Anchored &anchored = anchors_[anchor];
            anchored.hull = joined(anchored.hull, range);
            anchored.by_time[{load.from, load.id}] = {stored, range, true};
            size_bits_in_use_ |= uint64_t{1} << anchor.first;
        });
    }
}

void Timeline::add(HistoryGap gap) {
    std::deque<HistoryGap> &alike = gaps_.at(gap.reason);
    for (; !alike.empty() && alike.back().until >= gap.from; alike.pop_back()) {
        gap.from = std::min(gap.from, alike.back().from);
        gap.until = std::max(gap.until, alike.back().until);
        memory_ -= sizeof gap;
    }
    alike.push_back(gap);
    memory_ += sizeof gap;
}

void Timeline::remove(uint64_t id) {
    const CodeLoad &load = loads_.at(id);
    for (const Range range : load.ranges())
        for_each_anchor(range, [&](Anchor anchor) {
            if (const auto at = anchors_.find(anchor); at != anchors_.end() &&
                                                       at->second.by_time.erase({load.from, id}) &&
                                                       at->second.by_time.empty())
                anchors_.erase(at);
        });
    memory_ -= memory_of(load);
    loads_.erase(id);
}

void Timeline::forget_oldest() {
    uint64_t until = ended_.empty() ? end_of_time : loads_.at(ended_.front()).until;
    std::deque<HistoryGap> *older = nullptr;
    for (std::deque<HistoryGap> &alike : gaps_) {
        if (!alike.empty() && alike.front().until <= until) {
            until = alike.front().until;
            older = &alike;
        }
    }
    if (older) {
        older->pop_front();
        memory_ -= sizeof(HistoryGap);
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
        const uint64_t below = address >> bits << bits;
        for (const uint64_t multiple : {below, below + (uint64_t{1} << bits)}) {
            const auto at = anchors_.find({bits, multiple});
            if (at == anchors_.end() || !at->second.hull.contains(address))
                continue;
            found.was_ever_held = true;
            const auto later = at->second.by_time.upper_bound({time, UINT64_MAX});
            if (later == at->second.by_time.begin())
                continue;
            if (const Found &latest = std::prev(later)->second;
                latest.range.contains(address) && time <= std::min(latest.load->until, last_))
                return latest;
        }
    }
    return found;
}

ksymres_miss Timeline::miss_at(uint64_t time) const {
    if (time < first_ || time > last_)
        return KSYMRES_MISS_OUTSIDE;
    for (const ksymres_miss reason :
         {KSYMRES_MISS_LOST, KSYMRES_MISS_UNSEEN, KSYMRES_MISS_NEAR_CHANGE}) {
        const auto gap = std::ranges::lower_bound(gaps_[reason], time, {}, &HistoryGap::until);
        if (gap != gaps_[reason].end() && gap->from <= time)
            return reason;
    }
    return KSYMRES_MISS_NO_SYMBOL;
}

KernelMap Timeline::map_at(uint64_t time, KernelMap core) const {
    std::vector<const CodeLoad *> present;
    for (const auto &[id, load] : loads_)
        if (load.from <= time && time <= std::min(load.until, last_))
            present.push_back(&load);
    return with_code(present, std::move(core));
}

// Sorted and apart. A module's init functions count, since their addresses are never recorded.
std::vector<std::pair<uint64_t, uint64_t>> Timeline::periods_of_unrecorded_code() const {
    std::vector<std::pair<uint64_t, uint64_t>> periods;
    for (const ksymres_miss reason : {KSYMRES_MISS_LOST, KSYMRES_MISS_UNSEEN})
        for (const HistoryGap &gap : gaps_[reason])
            periods.emplace_back(gap.from, std::max(gap.from, gap.until));
    for (const auto &[id, load] : loads_)
        if (id > last_initial_id_ && std::holds_alternative<Image>(load.code) &&
            miss_at(load.from) == KSYMRES_MISS_NEAR_CHANGE)
            periods.emplace_back(load.from, load.from);
    std::ranges::sort(periods);
    std::vector<std::pair<uint64_t, uint64_t>> merged;
    for (const auto &[from, until] : periods)
        if (!merged.empty() && from <= merged.back().second)
            merged.back().second = std::max(merged.back().second, until);
        else
            merged.emplace_back(from, until);
    return merged;
}

Timeline::Untimed Timeline::map_untimed(const KernelMap &core) const {
    std::map<decltype(likeness(std::declval<CodeLoad>())), SameCode> distinct;
    std::vector<std::pair<Range, SameCode *>> held;
    const auto hold = [&](const CodeLoad &load) -> SameCode & {
        SameCode &code = distinct[likeness(load)];
        for (const Range range : load.ranges())
            held.emplace_back(range, &code);
        return code;
    };
    std::vector<const SameCode *> in_order;
    for (const auto &[id, load] : loads_) {
        SameCode &code = hold(load);
        if (code.loads.empty())
            in_order.push_back(&code);
        code.loads.push_back(&load);
    }
    for (const CodeLoad &load : withdrawn_)
        hold(load);
    mark_shared(std::move(held));

    // Unrecorded code cannot have had the addresses of code that was there at the time.
    const auto periods = periods_of_unrecorded_code();
    const auto periods_within = [&](const CodeLoad &load) {
        using Period = std::pair<uint64_t, uint64_t>;
        const uint64_t from = load.id <= last_initial_id_ ? 0 : load.from;
        const auto first = std::ranges::lower_bound(periods, from, {}, &Period::first);
        return std::ranges::upper_bound(first, periods.end(), load.until, {}, &Period::second) -
               first;
    };
    std::vector<const CodeLoad *> proven;
    std::vector<const CodeLoad *> likely;
    for (const SameCode *code : in_order) {
        if (code->is_shared)
            continue;
        likely.push_back(code->loads.front());
        size_t covered = 0;
        for (const CodeLoad *load : code->loads)
            covered += periods_within(*load);
        if (covered >= periods.size())
            proven.push_back(code->loads.front());
    }
    return {with_code(proven, core), with_code(likely, core), proven.size() < in_order.size()};
}

} // namespace ksr
