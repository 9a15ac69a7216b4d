// SPDX-License-Identifier: MIT
#pragma once

#include "served/cached_text.hpp"
#include "served/running_kernel.hpp"

namespace ksr {

// Names a disabled record, followed by its distance from the symbol before it.
inline constexpr std::string_view invalid_record_name = "__ftrace_invalid_address___";

// The text of available_filter_functions, or with addresses that of its _addrs twin, from ftrace's
// own records. ENOTSUP if it cannot be known how this kernel names them.
void write_ftrace_list(TextWriter &text, RunningKernel &kernel, const ModuleSet &modules,
                       bool with_addresses);

} // namespace ksr
