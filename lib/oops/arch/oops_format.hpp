// SPDX-License-Identifier: MIT
//
// How an architecture writes an oops, and its instructions. Each has a file in arch/.
#pragma once

#include "core/answer.hpp"
#include "core/target.hpp"

#include <span>
#include <string>
#include <vector>

namespace ksr {

struct Instruction {
    uint64_t address;
    std::string bytes;
    std::string mnemonic;
    std::string operands;
};

// An operand that is, or may be, an address.
struct Reference {
    enum Kind {
        branch,   // relative to the instruction, and shown as its target
        page,     // the same, but only the page of the target
        data,     // relative to the instruction, and shown as a distance
        absolute, // as it was in that boot
    };
    Kind kind;
    uint64_t address;
    size_t start = 0; // where a target is shown: from here to the end of the operands
};

// A Code: line.
struct Code {
    std::string bytes;
    size_t trap = 0; // where the trapping instruction starts
};

struct OopsFormat {
    Target target;

    // The line of the program counter starts a dump of registers.
    std::string_view counter_label;
    // From the rest of that line.
    bool (*is_in_kernel)(std::string_view rest);
    bool (*is_register)(std::string_view name);
    // The register that repeats a page fault's address, if there is one.
    std::string_view fault_register;
    // What comes before the address of a fault.
    std::span<const std::string_view> fault_labels;

    unsigned code_unit; // how many bytes each number on a Code: line has
    unsigned longest_instruction;
    int capstone_architecture;
    int capstone_mode;
    // One that capstone would misread, if the bytes start with it.
    std::optional<Instruction> (*special_instruction)(std::string_view bytes) = nullptr;
    std::optional<Reference> (*reference)(const Instruction &);

    // Sets the code of a boot against the same bytes of the kernel's image, which has this range.
    std::optional<uint64_t> (*slide_from_code)(std::string_view code, std::string_view linked,
                                               Range image) = nullptr;
};

extern const OopsFormat x86_64_dialect, arm64_dialect;

} // namespace ksr
