// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"
#include "source/symbolizer.hpp"
#include <string>
#include <vector>

namespace ksr::tool {

struct Problem {
    std::string cause; // a fixed word for scripts; ksymres(1) lists them
    std::string message;
    std::string cure; // a shell command, or empty if there is none
};

// Everything that stands in a backend's way, in the order to cure it. Never empty.
std::vector<Problem> diagnose(ksymres_backend backend, const Error &failure);

} // namespace ksr::tool
