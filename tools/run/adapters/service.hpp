// SPDX-License-Identifier: MIT
//
// What the adapters share: the launcher's settings, a resolver, and the counts for --stats.
#pragma once

#include "run/settings.hpp"

#include <ksymres/ksymres.hpp>

namespace preload {

ksymres_backend chosen_backend();

ksymrespp::Resolver open_resolver();

// Never closed, because tools keep the names that it gives.
const ksymrespp::Resolver &lasting_resolver();

void count_served(Request request);
void count_declined(Request request, const char *reason);

// An adapter declines by throwing the reason.
template <class Result, class Action>
Result serve(Request request, Result if_declined, Action action) noexcept {
    try {
        const Result result = action();
        count_served(request);
        return result;
    } catch (const std::exception &reason) {
        count_declined(request, reason.what());
        return if_declined;
    }
}

} // namespace preload
