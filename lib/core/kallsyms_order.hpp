// SPDX-License-Identifier: MIT
#pragma once

#include "core/symbol_table.hpp"

namespace ksr {

// Labels and stubs that the kernel's build leaves out, so that they do not end the symbol before.
bool is_unlisted_name(std::string_view name);

// Turns the linker's symbols into the kernel's table: drops those that its build leaves out, and
// puts first the alias that %pS prints. Rows that came from /proc/kallsyms stay as they are.
void arrange_as_kallsyms(std::vector<Row> &rows);

} // namespace ksr
