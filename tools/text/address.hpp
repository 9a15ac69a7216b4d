// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tool {

struct ParsedAddress {
    enum Verdict {
        good,
        perhaps_rounded, // good, but a decimal that ends in zeros
        perhaps_hashed,  // good, but looks like the output of %p
        withheld,        // (____ptrval____): there is no value
        rounded,         // 1.8446744071581157e+19
        too_large,
        malformed,
    };
    Verdict verdict;
    uint64_t value = 0;

    bool has_value() const { return verdict <= perhaps_hashed; }
};

// One address in any spelling that docs/usage.md lists.
ParsedAddress parse_address(std::string_view token);

// The cause and the cure, to follow the token in a message.
const char *explain(ParsedAddress::Verdict verdict);

// Undoes arm64 pointer authentication and tagging. Bit 55 tells kernel from user.
inline uint64_t strip_tags(uint64_t address) {
    constexpr uint64_t top = uint64_t{0xffff} << 48;
    return address >> 55 & 1 ? address | top : address & ~top;
}

// 16 and above for what is no hex digit.
inline constexpr auto hex_values = [] {
    std::array<uint8_t, 256> values{};
    values.fill(0xff);
    for (uint8_t digit = 0; digit < 16; ++digit)
        values["0123456789abcdef"[digit]] = values["0123456789ABCDEF"[digit]] = digit;
    return values;
}();

inline bool is_hex_digit(char c) {
    return hex_values[static_cast<uint8_t>(c)] < 16;
}

// The usual spelling, without a branch for each digit. Reads exactly 16 bytes.
inline std::optional<uint64_t> parse_sixteen_digits(const char *digits) {
    uint64_t value = 0;
    unsigned seen = 0;
#pragma GCC unroll 16
    for (int i = 0; i < 16; ++i) {
        const uint64_t digit = hex_values[static_cast<uint8_t>(digits[i])];
        seen |= digit;
        value |= digit << (60 - 4 * i);
    }
    return seen < 16 ? std::optional(value) : std::nullopt;
}

} // namespace tool
