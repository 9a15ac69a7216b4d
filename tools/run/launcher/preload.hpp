// SPDX-License-Identifier: MIT
#pragma once

#include <string>

namespace ksr::tool {

// The path of this program, with no link in it.
std::string own_path();

// Adds hooks.so to LD_PRELOAD, or warns why it cannot.
void add_hooks_to_preload();

} // namespace ksr::tool
