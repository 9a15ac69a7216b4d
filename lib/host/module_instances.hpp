// SPDX-License-Identifier: MIT
#pragma once

#include "base/shared_memory.hpp"
#include "host/uevents.hpp"

#include <map>

namespace ksr {

// Tells two loads of a module apart, even at one address. Its folder in sysfs has a new inode each
// time. Without /sys, as in many containers, this counts the module's uevents instead.
class ModuleInstances {
public:
    // Call this before reading /proc/modules.
    void refresh();

    bool has_sysfs() const { return !uevents_; }
    // Zero for a module that has no folder in sysfs yet, or has it no more.
    uint64_t of(const std::string &name) const;

private:
    std::optional<Uevents> uevents_;
    std::optional<ForkMark> mark_;               // processes would take each other's uevents
    std::map<std::string, uint64_t> removed_in_; // a generation for each name
    uint64_t lost_in_ = 0;
};

} // namespace ksr
