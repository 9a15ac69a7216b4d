// SPDX-License-Identifier: MIT
#pragma once

#include "lines/dwarf/unit.hpp"

namespace ksr::dwarf {

// What .debug_line says of one unit.
struct LineProgram {
    static constexpr uint32_t no_file = UINT32_MAX;
    // Holds up to the next row's address.
    struct Row {
        uint64_t address;
        uint32_t file;
        uint32_t line;
    };
    // Its rows rise, and the last has no file and only ends it.
    using Sequence = std::vector<Row>;

    // Rows that hold outside the wanted addresses may be left out, but not a sequence's first.
    LineProgram(const Unit &unit, AddressRange wanted);

    std::vector<std::string> files; // each with its folder
    std::vector<Sequence> sequences;
};

} // namespace ksr::dwarf
