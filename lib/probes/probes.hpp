// SPDX-License-Identifier: MIT
//
// From the names of functions to the places where a probe attaches.
#pragma once

#include "source/symbolizer.hpp"

#include <ksymres/probes.h>

namespace ksr {

// As struct ksymres_probe, with an empty string for NULL.
struct Probe {
    uint64_t address = 0;
    std::string name;
    std::string module;
    std::string clone_of;
    std::string target;
    std::string reason;
    bool unique = false;
    ksymres_verdict kprobe = KSYMRES_VERDICT_NO;
    ksymres_verdict kprobe_multi = KSYMRES_VERDICT_NO;
    ksymres_verdict fentry = KSYMRES_VERDICT_NO;

    // It points into this.
    ksymres_probe view() const;
};

// What one pattern finds.
struct Probes {
    std::vector<Probe> places;
    // With no places, why there are none.
    std::string reason;
    // No symbol shows where a plain name has gone, so only debug info could.
    bool may_be_inlined = false;
};

// The patterns are those of ksymres_lookup(). EINVAL unless the source is the running kernel.
std::vector<Probes> find_probes(const Symbolizer &symbolizer,
                                std::span<const char *const> patterns);

} // namespace ksr
