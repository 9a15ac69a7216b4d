// SPDX-License-Identifier: MIT
//
// How an architecture writes an oops, and its instructions. Each defines a
// Registered<OopsFormat>.
#pragma once

#include "core/answer.hpp"
#include "core/target.hpp"
#include "oops/arch/registered.hpp"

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

// The address is base + index * scale + displacement. Registers are named as in the oops.
struct MemoryOperand {
    std::string base;
    std::string index; // may be empty
    uint64_t scale = 1;
    uint64_t displacement = 0;
};

struct CallInstruction {
    std::optional<int64_t> distance; // from its end to its target; nothing if it is indirect
};

// A Code: line.
struct Code {
    std::string bytes;
    size_t trap = 0; // where the trapping instruction starts
};

struct OopsFormat {
    static constexpr size_t longest_call = 8;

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
    // The size of addresses, if this line of a report shows it. Otherwise zero.
    unsigned (*virtual_bits)(std::string_view line);

    unsigned code_unit; // how many bytes each number on a Code: line has
    unsigned longest_instruction;
    int capstone_architecture;
    int capstone_mode;
    // One that capstone would misread, if the bytes start with it.
    std::optional<Instruction> (*special_instruction)(std::string_view bytes) = nullptr;
    std::optional<Reference> (*reference)(const Instruction &);
    std::vector<MemoryOperand> (*memory_operands)(const Instruction &);
    // The call that ends these `longest_call` bytes, if they look like one.
    std::optional<CallInstruction> (*call_at_end)(std::string_view bytes);

    // These two are for instructions of several lengths. The first tells whether the bytes, which
    // capstone does not know, may still start an instruction. The second tells whether the byte at
    // the position may be a breakpoint that was written over the start of one.
    bool (*may_be_instruction)(std::string_view bytes) = nullptr;
    bool (*may_be_breakpoint)(std::string_view bytes, size_t position) = nullptr;

    // Sets the code of a boot against the same bytes of the kernel's image, which has this range.
    std::optional<uint64_t> (*slide_from_code)(std::string_view code, std::string_view linked,
                                               Range image) = nullptr;
};

std::span<const OopsFormat *const> oops_formats();
// Null if the oopses of that architecture are not read.
const OopsFormat *oops_format_of(const Target &target);

} // namespace ksr
