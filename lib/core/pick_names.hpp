// SPDX-License-Identifier: MIT
#pragma once

#include "base/paged_bytes.hpp"
#include "core/symbol_table.hpp"

namespace ksr {

// The symbols whose names start so, from the few pages of a stored table that hold them. Nothing if
// it is not ordered by name, or if they are so many that reading it whole is quicker.
std::optional<SymbolTable> pick_names(PagedBytes &table, uint64_t base, std::string_view prefix);

} // namespace ksr
