// SPDX-License-Identifier: MIT
//
// What a kernel's pointers and relocations say about the addresses that it was linked at.
#pragma once

#include "core/symbol_table.hpp"
#include "core/target.hpp"

namespace ksr {

// A kernel holds thousands of pointers to its own functions. With the right addresses they land on
// the start of a function far more often than the places just after them do. With wrong ones, both
// do so only by chance.
class PointerCheck {
public:
    // The rows are sorted by address. Words inside `ignored` do not count.
    PointerCheck(std::span<const Row> rows, const Target &target, std::string_view ignored);

    // Adds the evidence in these bytes, and stops as soon as there is enough.
    bool confirms(std::string_view bytes);

private:
    int weigh(uint64_t pointer);

    std::vector<uint64_t> functions_;
    std::vector<bool> was_hit_;
    Target target_;
    std::string_view ignored_;
    int score_ = 0;
    size_t weighed_ = 0;
};

constexpr size_t relocation_size = 24; // an Elf64_Rela, which ends with the addend

// The relocations that fill in an array of that many pointers. Empty if there are none.
std::string_view find_relocated_array(std::string_view file, const Target &target, size_t count);

// The value that a 64-bit kernel gives kallsyms_relative_base when it relocates itself. The
// position is that variable's, in bytes that start at `address` or else at the start of the image.
std::optional<uint64_t> find_relocated_base(std::string_view file, const Target &target,
                                            std::optional<uint64_t> address, size_t position);

// The address of the image's first byte: the one with which its pointers lead to its functions.
// The addresses of the rows are positions in the image.
std::optional<uint64_t> find_link_address(std::string_view image, const Target &target,
                                          std::span<const Row> rows);

} // namespace ksr
