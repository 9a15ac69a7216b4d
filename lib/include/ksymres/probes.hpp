// SPDX-License-Identifier: MIT
//
// A header-only C++20 wrapper. The rules are those of probes.h, except that failures throw.
#pragma once

#include <ksymres/ksymres.hpp>
#include <ksymres/probes.h>

namespace ksymrespp {

using Probe = ksymres_probe;

// Calls visit(index of the pattern, probe).
template <class Visit>
void find_probes(const Resolver &resolver, std::span<const char *const> patterns, Visit visit) {
    struct State {
        Visit &visit;
        std::exception_ptr failure;
    } state{visit, nullptr};
    const int result = ksymres_find_probes(
        resolver.get(), patterns.data(), patterns.size(),
        [](size_t index, const Probe *probe, void *context) {
            auto &shared = *static_cast<State *>(context);
            try {
                shared.visit(index, *probe);
                return 0;
            } catch (...) {
                shared.failure = std::current_exception();
                return 1;
            }
        },
        &state);
    if (state.failure)
        std::rethrow_exception(state.failure);
    detail::check(result);
}

} // namespace ksymrespp
