// SPDX-License-Identifier: MIT
#pragma once

#include "base/words.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <endian.h>
#include <optional>
#include <string_view>

namespace ksr {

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

// Undoes arm64 pointer authentication and tagging, which use the bits above the width of an
// address. Bit 55 tells kernel from user. The kernel's text lies in the top 2^width bytes, but not
// in the top 4 GiB, as that of other architectures does.
inline uint64_t strip_tags(uint64_t address, uint64_t text_start = 0) {
    const int needed = 64 - std::countl_one(text_start);
    const int width = needed <= 32 || needed > 42 ? 48 : needed > 39 ? 42 : 39;
    const uint64_t top = UINT64_MAX << width;
    return address >> 55 & 1 ? address | top : address & ~top;
}

// The usual spelling, all digits at once. Reads exactly 16 bytes.
inline std::optional<uint64_t> parse_sixteen_digits(const char *digits) {
    using Digits = uint8_t __attribute__((vector_size(16)));
    using Pairs = uint16_t __attribute__((vector_size(16)));
    using Packed = uint8_t __attribute__((vector_size(8)));
    Digits text;
    std::memcpy(&text, digits, sizeof text);
    const auto letters = std::bit_cast<Digits>((text | 0x20) - 'a' <= 5);
    const auto valid =
        std::bit_cast<std::array<uint64_t, 2>>(letters | std::bit_cast<Digits>(text - '0' <= 9));
    if (~(valid[0] & valid[1]) != 0)
        return std::nullopt;
    const auto pairs = std::bit_cast<Pairs>((text & 15) + (letters & 9));
    const Pairs joined =
        std::endian::native == std::endian::little ? pairs << 4 | pairs >> 8 : pairs >> 4 | pairs;
    return be64toh(std::bit_cast<uint64_t>(__builtin_convertvector(joined, Packed)));
}

} // namespace ksr
