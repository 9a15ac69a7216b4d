// SPDX-License-Identifier: MIT
#include "saved/image/kernel_file.hpp"

#include "base/folder.hpp"
#include "core/target_of_symbols.hpp"
#include "kernel/banner.hpp"
#include "saved/elf/elf_symbols.hpp"
#include "saved/image/stripped_kernel.hpp"

#include <algorithm>

namespace ksr {
namespace {

std::optional<ElfFile> as_elf(const Content &content) {
    return is_elf(content.read(0, SELFMAG).view) ? std::optional(ElfFile(content)) : std::nullopt;
}

LinkedKernel to_linked(const StrippedKernel &kernel) {
    const uint64_t text_start = kernel.identity.text_start;
    LinkedKernel result{kernel.identity, SymbolTable::build(kernel.table.rows, text_start)};
    if (Architecture &known = result.identity.target.architecture; known == Architecture::unknown)
        known = target_of_symbols(result.symbols, text_start).architecture;
    return result;
}

// A wrong guess costs only time: every part of a table is checked against the others.
std::optional<LinkedKernel> try_likely_part(const Content &content) {
    if (!is_bz_image(content.read(0, boot_magic_size).view))
        return std::nullopt;
    try {
        const StrippedKernel kernel =
            read_stripped_kernel(unwrap_kernel(content, Wanted::likely_symbols));
        if (!kernel.identity.release.empty())
            return to_linked(kernel);
    } catch (const Error &error) {
        if (error.code() != EBADMSG)
            throw;
    }
    return std::nullopt;
}

KernelMap read_and_cache(const Content &content, const KernelCache &cache, uint64_t slide) {
    std::optional<LinkedKernel> kernel = try_likely_part(content);
    if (!kernel) {
        const BareKernel bare = unwrap_kernel(content, Wanted::everything);
        const std::optional<ElfFile> elf = as_elf(bare.content);
        if (elf && elf->is_module())
            return read_module_symbols(*elf, slide);
        // The kernel's own table comes first, since only that is sure to be what %pS searches.
        const std::optional<StrippedKernel> own = elf && elf->has_symtab() && !bare.is_loader
                                                      ? read_table_in_vmlinux(*elf)
                                                      : read_stripped_kernel(bare);
        kernel = own ? to_linked(*own) : read_vmlinux_symbols(*elf);
    }
    KernelMap map{.identity = std::move(kernel->identity)};
    map.images.push_back(Image::of_core(std::move(kernel->symbols)));
    cache.store(map);
    return slid(std::move(map), slide);
}

} // namespace

KernelFile::KernelFile(const Content &content, uint64_t slide) : slide_(slide) {
    const KernelCache cache(content);
    if (std::optional<CachedKernel> cached = cache.open(slide))
        lazy_.emplace(Lazy{std::move(*cached), cache, content});
    else
        whole_ = read_and_cache(content, cache, slide);
}

KernelMap KernelFile::around(std::span<const uint64_t> addresses) {
    try {
        if (lazy_)
            return lazy_->cached.around(addresses);
    } catch (const Error &) {
        // whole() meets the same damage, and then reads the file again.
    }
    return whole();
}

const KernelMap &KernelFile::whole() {
    if (!lazy_)
        return whole_;
    try {
        whole_ = lazy_->cached.whole();
    } catch (const Error &) {
        whole_ = read_and_cache(lazy_->content, lazy_->cache, slide_);
    }
    lazy_.reset();
    return whole_;
}

KernelMap read_kernel_file(const Content &content, uint64_t slide) {
    return KernelFile(content, slide).whole();
}

std::string find_boot_image(const std::string &release, const std::string &build_id,
                            const std::string &root) {
    std::vector<std::string> paths;
    const auto add_release = [&](const std::string &name) {
        for (const char *prefix : {"/boot/vmlinuz-", "/boot/vmlinux-", "/boot/Image-"})
            paths.push_back((root + prefix).append(name));
        paths.push_back(root + "/lib/modules/" + name + "/vmlinuz");
    };
    if (!release.empty() && release == release_at(release))
        add_release(release);
    if (!release.empty() || !build_id.empty()) {
        // Some are named after their package. With a release, one that has another in its name
        // is not worth unpacking.
        for (const FolderEntry &entry : list_folder(root + "/boot"))
            if ((entry.name.starts_with("vmlinu") || entry.name.starts_with("Image") ||
                 entry.name.starts_with("zImage")) &&
                (release.empty() || entry.name.find_first_of("0123456789") == std::string::npos))
                paths.push_back(root + "/boot/" + entry.name);
    }

    for (const std::string &path : paths) {
        try {
            const KernelIdentity found =
                KernelFile(Content(std::make_shared<FileReader>(path)), 0).around({}).identity;
            if (build_id.empty() ? found.release == release : found.build_id == build_id)
                return path;
        } catch (const Error &) {
        }
    }
    return {};
}

KernelBytes::KernelBytes(const std::string &path)
    : kernel_(unwrap_kernel(Content::open(path, unpacked_vmlinux_limit), Wanted::everything)),
      elf_(as_elf(kernel_.content)) {
    if (!elf_)
        address_ = read_stripped_kernel(kernel_).address;
}

std::string KernelBytes::read(uint64_t link_address, size_t size) const {
    if (elf_)
        return std::string(elf_->is_module() ? "" : elf_->bytes_at(link_address, size).view);
    return std::string(address_ ? kernel_.content.read(link_address - *address_, size).view : "");
}

} // namespace ksr
