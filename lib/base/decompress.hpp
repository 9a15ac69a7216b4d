// SPDX-License-Identifier: MIT
//
// Whole compressed files. These throw EBADMSG if the data is damaged, and EFBIG if it unpacks to
// more than the limit, which they find out without holding that much.
#pragma once

#include "base/decompressor.hpp"

#include <string>

namespace ksr {

inline bool is_compressed(std::string_view start) {
    return compression_of(start).has_value();
}

struct Unpacked {
    std::string content;
    size_t used = 0; // bytes of the input
};

// Unpacks the stream at the start of the input, and any that follow it directly. It stops at other
// bytes, such as padding or the rest of a boot image.
Unpacked unpack(std::string_view packed, size_t limit, const std::string &path);

// Content that is not compressed comes back as it is.
std::string decompress(std::string content, size_t limit, const std::string &path);

} // namespace ksr
