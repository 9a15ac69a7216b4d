// SPDX-License-Identifier: MIT
//
// What the running kernel does, told from its types and symbols, since distributions backport. Each
// is false where nothing tells, which costs sizes but no wrong answer.
#pragma once

#include "core/symbol_table.hpp"

namespace ksr {

// A module is one allocation, as before Linux 6.4, so that /proc/modules gives its end.
bool modules_are_contiguous();

// %pS gives a BPF program the length of its code, and not of its pages. That came in Linux 5.18,
// with this function.
constexpr std::string_view bpf_pack_allocator = "bpf_jit_binary_pack_alloc";
inline bool bpf_sizes_are_exact(const SymbolTable &core) {
    return !core.starting_with(bpf_pack_allocator).empty();
}

} // namespace ksr
