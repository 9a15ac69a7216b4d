// SPDX-License-Identifier: MIT
#pragma once

#include "source/symbolizer.hpp"

namespace ksr {

std::string to_seconds(uint64_t nanoseconds);

// For a snapshot that has just been opened: makes it answer as of the value of --at, if that is not
// empty, and warns of what it cannot know.
void choose_moment(const Symbolizer &snapshot, const std::string &path, const std::string &at);

} // namespace ksr
