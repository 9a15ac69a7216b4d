// SPDX-License-Identifier: MIT
//
// Turns an ELF symbol table into the table that the kernel would have.
#pragma once

#include "core/kernel_map.hpp"
#include "saved/elf/elf_file.hpp"

namespace ksr {

// The core's symbols at their link-time addresses.
struct LinkedKernel {
    KernelIdentity identity;
    SymbolTable symbols; // based at the identity's text_start
};

LinkedKernel read_vmlinux_symbols(const ElfFile &file);

// Lays the module out as the kernel's loader does, with its text at that address. Only addresses in
// its text get names, since the kernel may put its other regions anywhere.
KernelMap read_module_symbols(const ElfFile &file, uint64_t text_start);

} // namespace ksr
