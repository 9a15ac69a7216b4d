// SPDX-License-Identifier: MIT
#pragma once

#include <optional>
#include <string_view>

namespace ksr {

// What goes between two lines, if they are one.
using Separator = std::optional<std::string_view>;

// For the lines of an oops that hold its numbers: the fault, the taints, registers and Code:.
Separator separator_in_report(std::string_view above, std::string_view below);

} // namespace ksr
