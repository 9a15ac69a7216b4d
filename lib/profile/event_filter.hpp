// SPDX-License-Identifier: MIT
#pragma once

#include "profile/readers.hpp"

#include <set>

namespace ksr {

// Keeps the samples of one event, since those of different events do not add up.
class EventFilter {
public:
    explicit EventFilter(const SampleChoice &choice) : choice_(choice) {}

    bool keeps(std::string_view event);
    // Tells the profile what it counts, and the user what was left out.
    void finish(Profile &profile) const;

private:
    const SampleChoice &choice_;
    std::optional<std::string> kept_;
    std::set<std::string, std::less<>> others_;
};

} // namespace ksr
