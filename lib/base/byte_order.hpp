// SPDX-License-Identifier: MIT
#pragma once

#include <bit>
#include <cstdint>

#include <concepts>
#include <cstring>

namespace ksr {

template <std::unsigned_integral T>
T load_in_order(const char *bytes, std::endian order) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    if (order == std::endian::native)
        return value;
    return __builtin_bswap64(value) >> (64 - 8 * sizeof value);
}

} // namespace ksr
