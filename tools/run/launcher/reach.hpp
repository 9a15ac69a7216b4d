// SPDX-License-Identifier: MIT
#pragma once

#include <string>

namespace ksr::tool {

// Why a preloaded library would not get into the program that execvp() finds, such as "/bin/x is
// statically linked". Empty if it would, or if that cannot be told.
std::string why_out_of_reach(const std::string &program);

} // namespace ksr::tool
