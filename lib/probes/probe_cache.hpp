// SPDX-License-Identifier: MIT
#pragma once

#include "probes/probes.hpp"
#include "served/module_set.hpp"
#include "served/run_folder.hpp"

#include <unordered_map>

namespace ksr {

// What earlier patterns found, in /run, for as long as the same modules stay loaded. A tracer asks
// for the same names at every start. The caller must already have shown that it may see kernel
// addresses.
class ProbeCache {
public:
    // Throws an Error if the caller is not root, or if a module is loading or unloading.
    ProbeCache();
    ProbeCache(const ProbeCache &) = delete;
    ProbeCache &operator=(const ProbeCache &) = delete;

    // Empty if the pattern has not been kept.
    std::vector<Probe> find(std::string_view pattern) const;

    // Keeps the answers that have places. No failure here is the caller's failure.
    void add(std::span<const char *const> patterns, std::span<const Probes> answers) const;

private:
    RunFolder folder_;
    ModuleSet modules_;
    std::string state_; // of all that the answers depend on
    std::string entries_;
    std::unordered_map<std::string_view, std::string_view> records_by_pattern_;
};

} // namespace ksr
