// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <string_view>

namespace ksr {

inline std::string to_hex(std::string_view bytes) {
    std::string hex;
    for (const unsigned char byte : bytes)
        hex += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    return hex;
}

} // namespace ksr
