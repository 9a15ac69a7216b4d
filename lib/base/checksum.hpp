// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <string_view>

namespace ksr {

// XXH3, 64 bits. Snapshots depend on the choice.
uint64_t checksum(std::string_view bytes, uint64_t seed = 0);

} // namespace ksr
