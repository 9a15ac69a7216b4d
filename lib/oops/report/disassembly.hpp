// SPDX-License-Identifier: MIT
#pragma once

#include "oops/report/report_lines.hpp"

#include <functional>

namespace ksr {

// What is known of where the code of a Code: line lies.
struct CodePlace {
    std::string function;       // empty if the report does not name it
    uint64_t offset = 0;        // of the trap
    uint64_t size = 0;          // zero if it is not known
    bool is_breakpoint = false; // the report says that the trap was one

    // The trap's address among the symbols at hand, and how to name another address among those.
    std::optional<uint64_t> address;
    std::function<std::string(uint64_t)> name;
    // Names an address of the boot that wrote the report. Both give "" for what they cannot name.
    std::function<std::string(uint64_t)> name_absolute;
};

// A line for each instruction that is known to be right. Throws an Error if capstone is not
// installed.
std::vector<std::string> disassemble(const Code &code, const OopsFormat &format,
                                     const CodePlace &place);

// The registers from which the trapping instruction computes this address. Empty if it computes
// another, or if there is no capstone.
std::vector<Register> registers_in_address(uint64_t address, const Code &code,
                                           std::span<const Register> registers,
                                           const OopsFormat &format);

} // namespace ksr
