// SPDX-License-Identifier: MIT
//
// The options that say where symbols and debug info come from.
#pragma once

#include "ksymres/options/flags.hpp"
#include "lines/line_options.hpp"

namespace ksr::tool {

void declare_source(Flags &flags, SourceOptions &options);
void declare_debug_info(Flags &flags, LineOptions &options);

} // namespace ksr::tool
