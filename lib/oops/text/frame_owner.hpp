// SPDX-License-Identifier: MIT
//
// What follows a frame to say whose code it is. Each call takes that from `rest`, if it is there.
#pragma once

#include "oops/text/text_frame.hpp"

namespace ksr {

// [zed] in any of its forms, or BCC's [kernel].
void take_module_of(std::string_view &rest, TextFrame &frame);

// perf's (/path/zed.ko), ([zed]), ([kernel.kallsyms]) or a program's path.
void take_perf_object(std::string_view &rest, TextFrame &frame, bool in_kernel_half);

} // namespace ksr
