// SPDX-License-Identifier: MIT
#pragma once

#include "source/symbolizer.hpp"

namespace ksr::tool {

// Writes a followed snapshot until the command ends, or without one until a signal. Returns the
// command's exit status.
int follow_kernel(const Symbolizer &resolver, const std::string &path,
                  std::vector<std::string> command);

} // namespace ksr::tool
