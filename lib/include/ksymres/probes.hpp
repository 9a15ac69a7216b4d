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
    detail::walk<Probe, size_t>(visit, [&](ksymres_probe_visitor each, void *context) {
        return ksymres_find_probes(resolver.get(), patterns.data(), patterns.size(), each, context);
    });
}

} // namespace ksymrespp
