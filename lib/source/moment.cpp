// SPDX-License-Identifier: MIT
#include "source/moment.hpp"

#include "base/failure.hpp"
#include "base/number.hpp"
#include "core/timeline.hpp"

namespace ksr {
namespace {

constexpr size_t decimals = 9;

// Also as perf script, ftrace and dmesg print it. A double would lose the nanoseconds.
uint64_t parse_seconds(const std::string &given) {
    std::string_view text = given;
    text.remove_prefix(std::min(text.find_first_not_of("[ "), text.size()));
    text = text.substr(0, text.find_last_not_of("]:s ") + 1);
    const std::optional<uint64_t> whole = take_number(text);
    std::string fraction(text.substr(text.starts_with('.') || text.starts_with(',') ? 1 : 0));
    if (!whole || fraction.find_first_not_of("0123456789") != std::string::npos)
        throw Failure(exit_bad_input, "--at: '" + given +
                                          "' is not a time; give the seconds on "
                                          "CLOCK_MONOTONIC, such as 5123.456789");
    fraction.resize(decimals, '0');
    return *whole >= end_of_time / one_second
               ? end_of_time
               : *whole * one_second + parse_number(fraction).value_or(0);
}

const char *describe(ksymres_miss miss) {
    switch (miss) {
    case KSYMRES_MISS_NEAR_CHANGE:
        return "code was coming or going";
    case KSYMRES_MISS_UNSEEN:
        return "code came and went before its names could be copied";
    case KSYMRES_MISS_LOST:
        return "the kernel's events were lost";
    default:
        return nullptr;
    }
}

} // namespace

std::string to_seconds(uint64_t nanoseconds) {
    return std::to_string(nanoseconds / one_second) + '.' +
           std::to_string(one_second + nanoseconds % one_second).substr(1);
}

void choose_moment(const Symbolizer &snapshot, const std::string &path, const std::string &at) {
    SymbolSource &source = snapshot.source();
    const std::shared_ptr<Timeline> followed = source.timeline();
    if (!followed && !at.empty())
        throw Failure(exit_bad_input, "--at needs a snapshot that was saved with --follow, and " +
                                          path + " is of one moment");
    if (!followed)
        return;
    const Timeline &timeline = *followed;
    const std::string period =
        "from " + to_seconds(timeline.first()) + " to " + to_seconds(timeline.last());
    if (at.empty()) {
        if (!source.omission().empty())
            warn("some code in " + path +
                 " may have shared its addresses with other code, and is named only where there is "
                 "a time: in samples from perf record -k monotonic, or with --at SECONDS " +
                 period);
        return;
    }
    const uint64_t time = parse_seconds(at);
    const ksymres_miss miss = timeline.miss_at(time);
    if (miss == KSYMRES_MISS_OUTSIDE)
        warn(at + " is outside " + path + ", which runs " + period +
             " seconds on CLOCK_MONOTONIC, so modules and BPF code may be unknown");
    else if (const char *gap = describe(miss))
        warn("at about " + at + ' ' + gap + ", so some addresses may be unknown");
    source.go_to_time(time);
}

} // namespace ksr
