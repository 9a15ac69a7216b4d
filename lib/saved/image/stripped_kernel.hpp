// SPDX-License-Identifier: MIT
#pragma once

#include "core/symbol_source.hpp"
#include "kernel/packed_kallsyms.hpp"
#include "saved/elf/elf_file.hpp"
#include "saved/image/boot_image.hpp"

namespace ksr {

// What a kernel with no ELF symbols says of itself, at its link-time addresses.
struct StrippedKernel {
    KernelIdentity identity;
    UnpackedKallsyms table;
    // Of the first byte of an image that is not ELF, if that can be told.
    std::optional<uint64_t> address;
};

// EBADMSG if it is no kernel, or its table is missing or damaged.
StrippedKernel read_stripped_kernel(const BareKernel &kernel);

// The same from a vmlinux that may be far larger. Nothing if it has no such table, as a file of
// debug data has not.
std::optional<StrippedKernel> read_table_in_vmlinux(const ElfFile &file);

} // namespace ksr
