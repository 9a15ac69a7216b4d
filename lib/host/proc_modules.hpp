// SPDX-License-Identifier: MIT
//
// What /proc/modules and sysfs tell of modules, for the backends that cannot ask ours.
#pragma once

#include "core/module.hpp"

namespace ksr {

struct ListedModule {
    std::string name;
    uint64_t base = 0;
    uint64_t size = 0; // of all regions together
    bool live = false;

    bool operator==(const ListedModule &) const = default;
};

struct Section {
    std::string name;
    uint64_t address;
};

std::vector<ListedModule> read_proc_modules();

// The inode of its folder in sysfs, which differs between two loads. Zero if it has none.
uint64_t module_instance(const std::string &name);

// That instance has been unloaded, or is on its way out.
bool module_is_gone(const std::string &name, uint64_t instance);

// It is live, and has dropped its init regions and their symbols, which it does a while later.
bool module_has_settled(const std::string &name);

// `contiguous` says that the kernel allocates a module in one piece, as it does before Linux 6.4.
Module describe_module(const ListedModule &listed, bool contiguous);
Module infer_regions(const ListedModule &listed, std::vector<Section> sections, bool contiguous);

} // namespace ksr
