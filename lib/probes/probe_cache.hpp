// SPDX-License-Identifier: MIT
#pragma once

#include "base/file_reader.hpp"
#include "probes/probes.hpp"
#include "served/module_set.hpp"
#include "served/run_folder.hpp"

namespace ksr {

// The probes of every function, as a hash table in /run, for as long as the same modules stay
// loaded. The caller must already have shown that it may see kernel addresses.
class ProbeCache {
public:
    // Throws an Error if the caller is not root, or if a module is loading or unloading.
    ProbeCache();

    // Every function with this stem, in the order of /proc/kallsyms. Empty without a table.
    std::vector<Probe> find(std::string_view stem);

    // Making the table costs several answers, so the first call for a set of modules only leaves a
    // note, and the second one calls `find_all`. No failure here is the caller's failure.
    void fill_if_worthwhile(const std::function<std::vector<Probe>()> &find_all);

private:
    void write(const std::vector<Probe> &probes) const;

    RunFolder folder_;
    ModuleSet modules_;
    uint64_t state_;                  // of all that the table depends on
    std::optional<FileReader> table_; // if there is one for this state
};

} // namespace ksr
