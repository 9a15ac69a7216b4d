// SPDX-License-Identifier: MIT
#include "profile/event_filter.hpp"

#include "base/failure.hpp"

namespace ksr {

bool EventFilter::keeps(std::string_view event) {
    const std::string &wanted = choice_.event;
    // perf adds modifiers and terms, as in cycles:ppp and cycles/period=1000/.
    if (!kept_ && (wanted.empty() || event == wanted || event.starts_with(wanted + ":") ||
                   event.starts_with(wanted + "/")))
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
    if (choice_.by_period)
        profile.unit = "events";
    if (choice_.event.empty() && !others.empty())
        warn("counting only " + profile.event + "; --event chooses another: " + others);
}

} // namespace ksr
