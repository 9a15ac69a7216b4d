// SPDX-License-Identifier: MIT
#pragma once

#include "base/output.hpp"
#include "source/source_options.hpp"

namespace ksr::tool {

// Writes exactly one line for each line of standard input, until that ends. docs/usage.md has the
// protocol.
void answer_requests(const SourceOptions &source, Output &output);

} // namespace ksr::tool
