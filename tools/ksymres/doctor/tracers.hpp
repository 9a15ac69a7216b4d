// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

namespace ksr::tool {

struct InstalledTracer {
    std::string name;
    std::string path;
    bool wrapped = false; // by `ksymres wrap`
    bool gains = false;
    std::string how; // what it would be served, or why nothing
};

// The well-known tools in PATH that look up kernel symbols, as this user would run them.
std::vector<InstalledTracer> installed_tracers();

} // namespace ksr::tool
