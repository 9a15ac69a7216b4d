// SPDX-License-Identifier: MIT
#pragma once

#include "core/target.hpp"

#include <cstdint>
#include <string_view>
#include <vector>

namespace ksr {

struct FoundAddress {
    size_t position;
    size_t length; // with any 0x
    uint64_t value;

    bool is_decimal() const { return length == 20; }
};

// Appends the words of a plain text that could be addresses of that kernel: a whole word of hex
// digits with or without 0x, or 20 decimal digits. A user's address, a hash or a count is passed
// over.
void scan_addresses(std::string_view text, std::vector<FoundAddress> &found,
                    const Target &target = {});

// Appends whatever may be an address, in any spelling that parse_address() takes.
void gather_addresses(std::string_view text, std::vector<uint64_t> &addresses);

} // namespace ksr
