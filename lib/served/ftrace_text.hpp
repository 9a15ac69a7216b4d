// SPDX-License-Identifier: MIT
#pragma once

#include "served/cached_text.hpp"
#include "served/running_kernel.hpp"

namespace ksr {

// The text of available_filter_functions, or with addresses that of its _addrs twin, from ftrace's
// own records. ENOTSUP if it cannot be known how this kernel names them.
void write_ftrace_list(TextWriter &text, RunningKernel &kernel, const ModuleSet &modules,
                       bool with_addresses);

// Whether a real reading of either file caught a module that came and went meanwhile.
bool has_lines_of_other_modules(std::string_view text, const ModuleSet &modules);

} // namespace ksr
