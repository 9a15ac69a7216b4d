// SPDX-License-Identifier: MIT
#pragma once

#include "source/open_source.hpp"

namespace ksr {

// The request has a path.
std::unique_ptr<SymbolSource> open_file_source(const SourceRequest &request);

} // namespace ksr
