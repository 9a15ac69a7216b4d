// SPDX-License-Identifier: MIT
#pragma once

#include <string>

namespace ksr::tool {

// Whether this is a link that `ksymres wrap` made, for any installation of ksymres.
bool is_wrapper_link(const std::string &path);

// What execvp() would start, or nothing. A name with a slash is taken as it is.
std::string find_program(const std::string &name);

// The same, passing over the links of `ksymres wrap`.
std::string find_unwrapped_program(const std::string &name);

} // namespace ksr::tool
