// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ksr {

// The letters after "Tainted: " in a report's heading, in words.
std::vector<std::string> explain_taints(std::string_view line);

// The modules that a line marks as built outside the kernel's tree, as in "zed(OE)".
std::vector<std::string_view> out_of_tree_modules(std::string_view line);

} // namespace ksr
