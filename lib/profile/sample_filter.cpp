// SPDX-License-Identifier: MIT
#include "profile/sample_filter.hpp"

#include "base/failure.hpp"
#include "base/number.hpp"
#include "base/words.hpp"

namespace ksr {
namespace {

// perf adds modifiers and terms, as in cycles:ppp and cycles/period=1000/.
bool is_event(std::string_view event, std::string_view name) {
    return words::skip(event, name) && (event.empty() || event[0] == ':' || event[0] == '/');
}

} // namespace

std::optional<uint64_t> parse_sample_time(std::string_view text) {
    constexpr size_t decimals = 9;
    std::string digits(take_until(text, '.'));
    if (digits.empty() || text.size() > decimals)
        return std::nullopt;
    return parse_number(digits.append(text).append(decimals - text.size(), '0'));
}

void SampleChoice::add_pids(std::string_view list) {
    do {
        const std::string_view word = words::trim(take_until(list, ','));
        const std::optional<uint64_t> pid = parse_number(word);
        if (!pid)
            throw Failure(exit_bad_input, "--pid: '" + std::string(word) + "' is not a process ID");
        pids.insert(*pid);
    } while (!list.empty());
}

void SampleChoice::add_comms(std::string_view list) {
    // A name may hold a comma itself.
    comms.emplace(list);
    while (!list.empty())
        comms.emplace(take_until(list, ','));
}

void SampleChoice::set_times(std::string_view range) {
    std::string_view rest = range;
    const auto end_or = [](std::string_view text, uint64_t open) {
        return words::trim(text).empty() ? open : parse_sample_time(words::trim(text));
    };
    const std::optional<uint64_t> first = end_or(take_until(rest, ','), 0);
    const std::optional<uint64_t> last = end_or(rest, UINT64_MAX);
    if (!first || !last || *first > *last)
        throw Failure(exit_bad_input, "--time: '" + std::string(range) +
                                          "' is not a range; give seconds as perf script prints "
                                          "them, such as 5123.4,5125");
    times = {*first, *last};
}

bool EventFilter::may_keep(std::string_view event) const {
    return kept_ ? kept_ == event : choice_.event.empty() || is_event(event, choice_.event);
}

bool EventFilter::keeps(std::string_view event) {
    if (!kept_ && may_keep(event))
        kept_ = event;
    if (kept_ == event)
        return true;
    if (!others_.contains(event))
        others_.emplace(event);
    return false;
}

void EventFilter::finish(Profile &profile) const {
    std::string others;
    for (const std::string &event : others_)
        others += (others.empty() ? "" : ", ") + event;
    if (!kept_ && !choice_.event.empty())
        throw Failure(exit_bad_input, "there are no samples of " + choice_.event +
                                          (others.empty() ? "" : ", only of " + others));
    profile.event = kept_.value_or("");
    const bool is_clock =
        is_event(profile.event, "cpu-clock") || is_event(profile.event, "task-clock");
    const std::string period_unit = is_clock ? "nanoseconds" : "events";
    if (samples_ != 0)
        profile.unit = {choice_.by_period ? period_unit : "samples", periods_ / samples_,
                        period_unit};
    if (choice_.event.empty() && !others.empty())
        warn("counting only " + profile.event + "; --event chooses another: " + others);
}

} // namespace ksr
