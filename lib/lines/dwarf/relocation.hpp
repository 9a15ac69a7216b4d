// SPDX-License-Identifier: MIT
#pragma once

#include "saved/elf/elf_file.hpp"

#include <span>

namespace ksr::dwarf {

// A module is not linked, so its debug sections have blanks for every address and offset.
class Relocator {
public:
    // The addresses are those of the file's sections, by index.
    Relocator(const ElfFile &file, std::span<const uint64_t> addresses);

    void apply(size_t section, std::span<char> content) const;

private:
    const ElfFile &file_;
    bool is_big_endian_;
    size_t word_;
    std::vector<uint64_t> values_; // by symbol
};

} // namespace ksr::dwarf
