// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>

namespace tool {

// With 0x, for messages.
inline std::string hex(uint64_t value) {
    std::array<char, 16> digits{};
    return "0x" +
           std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), value, 16).ptr);
}

} // namespace tool
