// SPDX-License-Identifier: MIT
#pragma once

#include "oops/arch/oops_format.hpp"

#include <functional>

namespace ksr {

// What is known of where the code of a Code: line lies.
struct CodePlace {
    std::string function; // empty if the report does not name it
    uint64_t offset = 0;  // of the trap
    uint64_t size = 0;    // zero if it is not known

    // The trap's address among the symbols at hand, and how to name another address among those.
    std::optional<uint64_t> address;
    std::function<std::string(uint64_t)> name;
    // Names an address of the boot that wrote the report. Both give "" for what they cannot name.
    std::function<std::string(uint64_t)> name_absolute;
};

// A line for each instruction. Throws an Error if capstone is not installed.
std::vector<std::string> disassemble(const Code &code, const OopsFormat &format,
                                     const CodePlace &place);

} // namespace ksr
