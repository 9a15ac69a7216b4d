// SPDX-License-Identifier: MIT
#pragma once

#include "served/cached_text.hpp"
#include "served/running_kernel.hpp"

namespace ksr {

// The text of /proc/kallsyms, from the kernel's own tables.
void write_kallsyms(TextWriter &text, RunningKernel &kernel, const ModuleSet &modules,
                    std::string_view tail);

} // namespace ksr
