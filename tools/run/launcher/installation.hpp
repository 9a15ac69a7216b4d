// SPDX-License-Identifier: MIT
#pragma once

#include <string>

namespace ksr::tool {

// The path of this program, with no link in it.
std::string own_path();

// The path of one of our files in LIBDIR/ksymres, with no link in it. ENOENT if it is missing.
std::string installed_file(const char *name);

} // namespace ksr::tool
