// SPDX-License-Identifier: MIT
#pragma once

#include "core/kernel_map.hpp"

namespace ksr {

// For a kernel whose modules have separate regions, as from Linux 6.4, when %pS cannot be asked.
// Nothing in its types or symbols shows the rule, so this goes by the release.
DataRule data_rule_of(std::string_view release);

} // namespace ksr
