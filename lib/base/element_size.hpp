// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <cstddef>

namespace ksr {

// A size that is past any that this library knows, and a multiple of one, is that of a whole array.
inline bool is_element_size(size_t size, size_t first_version, size_t this_version = 0) {
    const size_t largest = std::max(first_version, this_version);
    return size >= first_version &&
           (size <= largest || (size % first_version != 0 && size % largest != 0));
}

} // namespace ksr
