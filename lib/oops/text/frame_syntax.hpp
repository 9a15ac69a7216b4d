// SPDX-License-Identifier: MIT
//
// How names, offsets and addresses are written next to one another. What they mean is in forms.hpp.
#pragma once

#include "core/target.hpp"
#include "oops/text/text_frame.hpp"

#include <functional>
#include <vector>

namespace ksr {

// Asked only about a warning, or a number that is no address on most 64-bit kernels.
using TargetQuery = std::function<Target()>;

// Appends whatever has the shape of a frame in one plain line: names with offsets or, if there are
// none, addresses with any name beside them.
void find_frames(std::string_view line, const TargetQuery &target, std::vector<TextFrame> &frames);

// A quick test, which is true at least whenever find_frames() would give this address a name.
bool may_have_name(std::string_view text, size_t start, size_t end);

// Whether this, which follows a number or a name, is the mark of a pager that cut the line.
bool is_cut_mark(std::string_view after);

} // namespace ksr
