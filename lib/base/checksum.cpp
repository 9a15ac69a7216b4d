// SPDX-License-Identifier: MIT
#include "base/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ksr {

uint64_t checksum(std::string_view bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

} // namespace ksr
