// SPDX-License-Identifier: MIT
//
// Finds by their shape the things that a dumped kernel has no symbol for. Each search reads a
// bounded part of the kernel's image.
#pragma once

#include "core/answer.hpp"
#include "kernel/btf.hpp"
#include "kernel/packed_kallsyms.hpp"

namespace ksr {

// Before Linux 6.0, VMCOREINFO does not say where the table is. ENOENT if it is not found.
UnpackedKallsyms search_for_kallsyms(KernelMemory &memory, const Target &target);

// The rest are for kernels without KALLSYMS_ALL, which name no data.

// The kernel's own BTF, which ends its constants. Empty if there is none.
Range search_for_btf(KernelMemory &memory, const Target &target, uint64_t from);

// Zero for a list that is empty, since that looks like any other.
struct CodeLists {
    uint64_t modules = 0;
    uint64_t bpf_symbols = 0;
};
CodeLists search_for_code_lists(KernelMemory &memory, const Target &target, const Btf &btf,
                                uint64_t any_variable);

} // namespace ksr
