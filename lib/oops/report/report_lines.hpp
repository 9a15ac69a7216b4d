// SPDX-License-Identifier: MIT
//
// The lines of an oops or a warning that hold numbers. Each is given without its timestamp.
#pragma once

#include "oops/arch/oops_format.hpp"

namespace ksr {

struct CounterLine {
    const OopsFormat *format;
    bool is_in_kernel;
};
std::optional<CounterLine> read_counter_line(std::string_view line);

struct FaultLine {
    const OopsFormat *format;
    uint64_t address;
};
std::optional<FaultLine> read_fault_line(std::string_view line);

struct Register {
    std::string_view name;
    uint64_t value;
};
// Every NAME: VALUE that has all the digits of a word, so not one that was cut.
std::vector<Register> read_registers(std::string_view line, const OopsFormat &format);

// Of the bytes, those around the trap that the kernel could read. Nothing if none is marked.
std::optional<Code> read_code_line(std::string_view line, const OopsFormat &format);

} // namespace ksr
