// SPDX-License-Identifier: MIT
#pragma once

#include "core/symbol_table.hpp"
#include "core/target.hpp"

namespace ksr {

// For a source that has nothing but the core's symbols. Their entry code tells the architecture.
Target target_of_symbols(const SymbolTable &core, uint64_t text_start);

} // namespace ksr
