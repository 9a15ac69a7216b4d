// SPDX-License-Identifier: MIT
#include "probes/probes.hpp"

#include "api/boundary.hpp"
#include "api/handle.hpp"

using namespace ksr;

int ksymres_find_probes(ksymres *resolver, const char *const *patterns, size_t count,
                        ksymres_probe_visitor visit, void *context) {
    return guarded(resolver, [&] {
        require_arguments(resolver && visit && (patterns || count == 0));
        std::vector<Probes> answers = find_probes(resolver->symbolizer, {patterns, count});
        for (size_t index = 0; index < count; ++index) {
            Probes &answer = answers[index];
            if (answer.places.empty())
                answer.places.push_back({.reason = answer.reason});
            for (const Probe &place : answer.places) {
                const ksymres_probe probe = place.view();
                if (const int stop = visit(index, &probe, context))
                    return stop;
            }
        }
        return 0;
    });
}
