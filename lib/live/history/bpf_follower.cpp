// SPDX-License-Identifier: MIT
#include "live/history/bpf_follower.hpp"

#include "base/error.hpp"
#include "host/bpf_programs.hpp"
#include "live/ebpf/loading.hpp"
#include "live/kernel_features.hpp"

#include <algorithm>
#include <set>

namespace ksr {
namespace {

// The JIT hands out memory in multiples of this.
constexpr uint64_t chunk_size = 64;

bool is_program(std::string_view name) {
    return name.starts_with("bpf_prog_");
}

// %pS names the byte after the code too, but in the next chunk that may be a neighbour's.
Range reach_of(Range code) {
    return {code.start, code.size + (code.end() % chunk_size != 0 ? 1 : 0)};
}

bool has_exact_bpf_sizes(FollowContext &kernel) try {
    return bpf_sizes_are_exact(
        kernel.map({.bpf = false, .prefix = bpf_pack_allocator}).images.front().symbols);
} catch (const Error &) {
    return false;
}

} // namespace

BpfFollower::BpfFollower(FollowContext &kernel)
    : kernel_(kernel), sizes_are_exact_(has_exact_bpf_sizes(kernel)) {
    listen();
}

void BpfFollower::listen() {
    has_reopened_ = true;
    try {
        for (const Fd &event : events_.emplace().descriptors())
            kernel_.wake_on(event.get());
    } catch (const Error &) {
        events_.reset();
    }
}

void BpfFollower::update(uint64_t previous, Changes &changes) {
    last_event_.clear();
    if (std::exchange(has_reopened_, false))
        mark_events_lost(previous, changes);
    if (events_) {
        take_events(changes.time, changes);
    } else {
        const Generation generation = kernel_.overall_generation();
        if (std::exchange(generation_, generation.number) != generation.number || generation.timed)
            mark_events_lost(previous, changes);
        if (generation.timed) {
            // The timeline joins these, and the snapshot gets one a second.
            if (changes.time > read_until_)
                changes.gaps.push_back(
                    {KSYMRES_MISS_LOST, previous, read_until_ = changes.time + one_second});
            return;
        }
    }
    if (lost_since_ || !unsized_.empty() || changes.time >= recheck_at_.value_or(end_of_time))
        compare_with_list(changes);
}

void BpfFollower::take_events(uint64_t until, Changes &changes) {
    const KsymbolEvents::Batch batch = events_->take(until);
    // A hardened kernel announces code that /proc/kallsyms hides.
    const std::optional<bool> is_listed =
        batch.events.empty() ? std::nullopt : kallsyms_lists_bpf();
    const uint64_t whole_until =
        batch.lost_after ? std::min(std::max(*batch.lost_after, read_until_), until) : until;
    for (const KsymbolEvent &event : batch.events) {
        last_event_[event.code.start] = event.time;
        if (!lost_since_ && event.time <= whole_until && event.time > gaps_until_)
            take(event, is_listed, changes);
    }
    if (batch.lost_after) {
        mark_events_lost(whole_until, changes);
        gaps_until_ = kernel_.now();
    }
    read_until_ = until;
}

void BpfFollower::take(const KsymbolEvent &event, std::optional<bool> is_listed, Changes &changes) {
    // Code has no name if its loader had no privilege.
    if (event.name.empty() || is_own_program(event.name))
        return;
    const uint64_t start = event.code.start;
    if (event.is_end) {
        if (const auto gone = present_.extract(start))
            changes.unloads.push_back({gone.mapped().load_id, event.time});
        if (const auto unseen = unsized_.extract(start))
            changes.gaps.push_back({KSYMRES_MISS_UNSEEN, unseen.mapped().time, event.time});
        // It may run until a grace period has passed.
        constexpr uint64_t usual_grace = 50'000'000;
        changes.gaps.push_back({KSYMRES_MISS_NEAR_CHANGE, event.time, event.time + usual_grace});
    } else if (is_listed == true && is_program(event.name)) {
        record_load({.reach = reach_of(event.code),
                     .start = start,
                     .size = sizes_are_exact_ ? std::optional(event.code.size) : std::nullopt,
                     .status = KSYMRES_STATUS_BPF,
                     .name = event.name},
                    event.time, true, changes);
    } else if (is_listed != false) {
        unsized_[start] = event;
    }
}

void BpfFollower::record_load(Span code, uint64_t from, bool was_announced, Changes &changes) {
    // What it lies on was listed after its end had been announced, or before its start was.
    auto other = present_.upper_bound(code.start);
    if (other != present_.begin() && std::prev(other)->second.end > code.start)
        --other;
    for (; other != present_.end() && other->first < code.reach.end();
         other = present_.erase(other))
        changes.unloads.push_back({other->second.load_id, 0});
    Present &present = present_[code.start] = {0, code.reach.end(), was_announced};
    present.load_id = kernel_.add_load(changes, from, std::move(code));
}

void BpfFollower::mark_events_lost(uint64_t since, Changes &changes) {
    for (const auto &[start, present] : std::exchange(present_, {}))
        changes.unloads.push_back({present.load_id, since});
    unsized_.clear();
    lost_since_ = lost_since_.value_or(since);
}

std::vector<Span> BpfFollower::list() {
    std::vector<Span> spans = kernel_.map({.core = false, .details = true}).spans;
    // Without events, nothing tells when a trampoline goes.
    std::erase_if(spans, [&](const Span &span) {
        return span.status != KSYMRES_STATUS_BPF || is_own_program(span.name) ||
               (!events_ && !is_program(span.name));
    });
    std::vector<Range> functions;
    if (!std::ranges::all_of(spans, [](const Span &span) { return span.size.has_value(); }))
        functions = bpf_functions(bpf_program_ids().value_or(std::vector<uint32_t>()));
    std::ranges::sort(functions, {}, &Range::start);
    for (Span &span : spans) {
        const auto code = std::ranges::lower_bound(functions, span.start, {}, &Range::start);
        if (span.size)
            span.reach = reach_of({span.start, *span.size});
        else if (code != functions.end() && code->start == span.start && is_program(span.name))
            span.reach = reach_of(*code);
        else // Code with no symbol may lie anywhere after it.
            span.reach = {span.start, 1};
        span.is_reach_guessed = false;
    }
    return spans;
}

void BpfFollower::compare_with_list(Changes &changes) {
    const std::optional<uint64_t> lost_since = std::exchange(lost_since_, std::nullopt);
    const uint64_t begun = kernel_.now();
    std::vector<Span> spans = list();
    const uint64_t ended = kernel_.now();
    if (events_)
        take_events(ended, changes);
    if (lost_since.value_or(0) != 0)
        changes.gaps.push_back({KSYMRES_MISS_LOST, *lost_since, ended});
    if (lost_since_)
        return;

    std::set<uint64_t> listed;
    for (Span &span : spans) {
        listed.insert(span.start);
        const auto event = last_event_.find(span.start);
        if (present_.contains(span.start) || (event != last_event_.end() && event->second >= begun))
            continue;
        const auto announced = unsized_.find(span.start);
        if (announced != unsized_.end() && announced->second.name == span.name)
            record_load(std::move(span), announced->second.time, true, changes);
        else if (lost_since)
            record_load(std::move(span), ended, false, changes);
    }
    // The rest have gone, or are hidden.
    std::erase_if(unsized_, [&](const auto &each) {
        const bool is_old = each.second.time < begun;
        if (is_old && !present_.contains(each.first))
            changes.gaps.push_back({KSYMRES_MISS_UNSEEN, each.second.time, ended});
        return is_old;
    });

    // The first list may have had code whose end was announced just before anyone listened.
    constexpr uint64_t longest_unregister = 100'000'000;
    if (lost_since && events_ && !present_.empty()) {
        recheck_at_ = ended + longest_unregister;
    } else if (begun >= recheck_at_.value_or(end_of_time)) {
        recheck_at_.reset();
        std::erase_if(present_, [&](const auto &each) {
            if (each.second.was_announced || listed.contains(each.first))
                return false;
            changes.unloads.push_back({each.second.load_id, 0});
            return true;
        });
    }
}

} // namespace ksr
