// SPDX-License-Identifier: MIT
//
// What the adapters share: the launcher's settings, a resolver, and the counts for --stats.
#pragma once

#include "preload/settings.hpp"

#include <ksymres/ksymres.hpp>

namespace preload {

ksymres_backend chosen_backend();

ksymrespp::Resolver open_resolver();

// Never closed, because tools keep the names that it gives.
const ksymrespp::Resolver &lasting_resolver();

void count_served(Seam seam);
void count_declined(Seam seam, const char *reason);

// An adapter declines by throwing the reason.
template <class Result, class Action>
Result serve(Seam seam, Result if_declined, Action action) noexcept {
    try {
        const Result result = action();
        count_served(seam);
        return result;
    } catch (const std::exception &reason) {
        count_declined(seam, reason.what());
        return if_declined;
    }
}

} // namespace preload
