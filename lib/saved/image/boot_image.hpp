// SPDX-License-Identifier: MIT
//
// The files that wrap a kernel for a boot loader.
#pragma once

#include "base/content.hpp"
#include "core/target.hpp"

namespace ksr {

// For a boot image, and for the kernel that it unpacks to.
constexpr size_t boot_image_limit = size_t{512} << 20;
// For an ELF file that is compressed or comes through a pipe.
constexpr size_t unpacked_vmlinux_limit = size_t{2047} << 20;

// By the start of a file, of which they need this much. An ELF or compressed file does not count.
constexpr size_t boot_magic_size = 1024;
bool is_boot_image(std::string_view start);
bool is_bz_image(std::string_view start);

struct BareKernel {
    // An ELF file, or the image of the kernel in memory, or no kernel at all.
    Content content;
    // What the headers say. The architecture is unknown if they do not.
    Target target;
    // How far above an aligned address an arm or arm64 kernel starts.
    std::optional<uint64_t> text_offset;
    bool had_header = false;
    // An ELF file whose symbols are those of a boot loader, and must not answer for the kernel.
    bool is_loader = false;
};

enum class Wanted {
    everything,
    // Of the ELF file in a bzImage, only the headers and a guess at the part with the table. The
    // rest is zeros, or missing.
    likely_symbols,
};

// Takes off every wrapper and compression. EBADMSG if one is damaged, EFBIG past a limit.
BareKernel unwrap_kernel(Content content, Wanted wanted);

} // namespace ksr
