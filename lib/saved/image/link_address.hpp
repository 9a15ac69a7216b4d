// SPDX-License-Identifier: MIT
//
// Where a kernel was linked, for images whose table of symbols does not say.
#pragma once

#include "core/symbol_table.hpp"
#include "core/target.hpp"

namespace ksr {

// The value that a 64-bit kernel gives kallsyms_relative_base when it relocates itself. The
// position is that variable's, in bytes that start at `address` or else at the start of the image.
std::optional<uint64_t> find_relocated_base(std::string_view file, const Target &target,
                                            std::optional<uint64_t> address, size_t position);

// The address of the image's first byte: the one with which its pointers lead to its functions.
// The addresses of the rows are positions in the image.
std::optional<uint64_t> find_link_address(std::string_view image, const Target &target,
                                          std::span<const Row> rows);

} // namespace ksr
