// SPDX-License-Identifier: MIT
#pragma once

#include "base/output.hpp"

#include <ksymres/lines.h>
#include <span>

namespace ksr {

// Brings the frames of the next few sources, and their text, into the processor's cache. They lie
// all over a large index, and waiting for each in turn would take longer than writing it.
inline constexpr size_t prefetch_count = 32;
void prefetch_frames(std::span<const ksymres_source> sources);

// "inner at include/linux/zed.h:12"
void put_frame(Output &output, const ksymres_frame &frame);

// ": inner at zed.h:12 (inlined by) outer at zed.c:34", or nothing if there are no frames.
void put_frames_in_line(Output &output, const ksymres_source &source, std::string_view lead = ": ");

// A list of the frame and its callers, or null.
void put_json_frames(Output &output, const ksymres_frame *innermost);

// The last keys of a JSON record, with the comma before them.
void put_frame_keys(Output &output, const ksymres_source &source);

// A ksymres_notice_handler that writes to standard error. Progress shows only on a terminal.
void print_notice(const ksymres_notice *notice, void *context);

} // namespace ksr
