// SPDX-License-Identifier: MIT
#pragma once

#include "live/ebpf/assembler.hpp"

#include <string_view>

namespace ksr {

// An array of one value.
Fd create_map(uint32_t value_size, uint32_t flags);
void read_map(const Fd &map, void *value);
void write_map(const Fd &map, const void *value);
// A read-only one, frozen with this content.
Fd create_constant_map(std::string_view value);
// The size is a power of two, and whole pages.
Fd create_ring_buffer(uint32_t size);

Fd load_program(bpf_prog_type type, const Assembler &program);

// Runs a program once, and returns what it returns. BackendFailure if it cannot be run.
int run_program(const Fd &program, void *context, uint32_t context_size);

// Whether this is the symbol of such a program.
inline bool is_own_program(std::string_view symbol) {
    return symbol.ends_with("_ksymres");
}

} // namespace ksr
