// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"

#include <cstdint>
#include <vector>

namespace ksr {

class ModulesChanging : public Error {
public:
    ModulesChanging() : Error(EAGAIN, "a module was being loaded or unloaded") {}
};

// Which modules are loaded, as procfs and sysfs tell without privilege. Cached text is filed under
// these numbers. All of them differ from boot to boot.
struct ModuleSet {
    struct Entry {
        std::string name;
        uint64_t key; // differs between two loads of a module, even at one address
    };

    std::vector<Entry> modules; // newest first
    uint64_t core_key = 0;
    uint64_t state = 0; // changes when any module comes, goes, or drops its init sections

    // Throws ModulesChanging unless all are live, and ENOENT without /sys.
    static ModuleSet read();

    void require_unchanged() const;
    // A module is shown as live a moment before it drops its init sections.
    void require_settled() const;
};

} // namespace ksr
