// SPDX-License-Identifier: MIT
#pragma once

#include "table/symbol_table.hpp"

namespace ksr {

// Turns the linker's symbols into the kernel's table: drops those that its build leaves out, and
// puts first the alias that %pS prints. Rows that came from /proc/kallsyms stay as they are.
void arrange_as_kallsyms(std::vector<Row> &rows);

} // namespace ksr
