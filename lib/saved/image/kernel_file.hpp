// SPDX-License-Identifier: MIT
//
// A kernel or module in any of the forms that it is shipped in.
#pragma once

#include "saved/elf/elf_file.hpp"
#include "saved/image/boot_image.hpp"
#include "saved/image/kernel_cache.hpp"

namespace ksr {

// The slide of a module is the address of its text. A large kernel's table is cached, and is then
// read only as far as it is needed. If the cache fails meanwhile, the file is read again.
class KernelFile {
public:
    KernelFile(const Content &content, uint64_t slide);

    // The map names these addresses as the whole one does, but may lack other symbols.
    KernelMap around(std::span<const uint64_t> addresses);
    const KernelMap &whole();

private:
    struct Lazy {
        CachedKernel cached;
        KernelCache cache;
        Content content;
    };

    uint64_t slide_;
    std::optional<Lazy> lazy_;
    KernelMap whole_;
};

KernelMap read_kernel_file(const Content &content, uint64_t slide);

// The installed kernel that has this build ID, or else if that is empty, this release. Empty if
// there is none that can be read. Another build may have the same release.
std::string find_boot_image(const std::string &release, const std::string &build_id,
                            const std::string &root = "");

// The bytes of a kernel as they were linked, before it relocated and patched itself.
class KernelBytes {
public:
    // It throws as read_kernel_file() does.
    explicit KernelBytes(const std::string &path);

    // Fewer, or none, where the file does not have them.
    std::string read(uint64_t link_address, size_t size) const;

private:
    BareKernel kernel_;
    std::optional<ElfFile> elf_;
    std::optional<uint64_t> address_;
};

} // namespace ksr
