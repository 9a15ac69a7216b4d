// SPDX-License-Identifier: MIT
//
// The kernel finds each line of /proc/kallsyms by counting from the newest module. One that comes,
// goes or drops its init symbols meanwhile makes it repeat or skip lines of the others, and a
// skipped symbol would hand its addresses to the one before.
#pragma once

#include "core/kernel_map.hpp"
#include "host/proc_modules.hpp"

#include <functional>

namespace ksr {

struct KallsymsCopy {
    KernelMap map;
    // Live only if it had no init symbols when the file was read.
    std::vector<ListedModule> modules;
    // False if a module that stayed loaded is left out, because no two readings agreed on it.
    bool complete = true;
};

// Reads once if no module changes meanwhile. Otherwise reads again, and takes each module from two
// readings that agree on it.
KallsymsCopy copy_kallsyms(const std::function<std::string()> &read_text);

} // namespace ksr
