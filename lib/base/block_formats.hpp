// SPDX-License-Identifier: MIT
//
// The formats whose library unpacks whole blocks and knows nothing of the frame around them.
#pragma once

#include "base/decompressor.hpp"

namespace ksr {

std::unique_ptr<Decompressor> create_lz4_legacy_decompressor();
std::unique_ptr<Decompressor> create_lzop_decompressor();

} // namespace ksr
