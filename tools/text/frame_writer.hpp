// SPDX-License-Identifier: MIT
#pragma once

#include "text/output.hpp"

#include <ksymres/lines.h>

namespace tool {

// "inner at include/linux/zed.h:12"
void put_frame(Output &output, const ksymres_frame &frame);

// ": inner at zed.h:12 (inlined by) outer at zed.c:34", or nothing if there are no frames.
void put_frames_in_line(Output &output, const ksymres_source &source);

// The last keys of a JSON record, with the comma before them.
void put_frame_keys(Output &output, const ksymres_source &source);

// A ksymres_notice_handler that writes to standard error. Progress shows only on a terminal.
void print_notice(const ksymres_notice *notice, void *context);

} // namespace tool
