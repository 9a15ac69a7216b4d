// SPDX-License-Identifier: MIT
#include "saved/image/stripped_kernel.hpp"

#include "core/build_id.hpp"
#include "kernel/banner.hpp"
#include "saved/image/kallsyms_search.hpp"

#include <algorithm>

namespace ksr {
namespace {

using namespace std::string_view_literals;

constexpr const char *no_table_advice =
    ", as a kernel with CONFIG_KALLSYMS would. Use the vmlinux from the kernel's debug package";

std::optional<FoundKallsyms> search_file(const SearchArea &area, const std::string &path) {
    try {
        std::optional<FoundKallsyms> found = find_kallsyms(area);
        if (found && found->table.address_of("_stext") == 0)
            refuse_packed_kallsyms("it has no _stext");
        return found;
    } catch (const Error &error) {
        throw Error(error.code(), path + ": " + error.what());
    }
}

StrippedKernel identify_kernel(FoundKallsyms found, std::string_view bytes) {
    StrippedKernel kernel{.table = std::move(found.table)};
    KernelIdentity &identity = kernel.identity;
    identity.text_start = kernel.table.address_of("_stext");
    identity.target = found.target;
    identity.target.text_start = identity.text_start;
    // The table lies among the constants, and so does the banner.
    const uint64_t banner = kernel.table.address_of("linux_banner");
    if (found.area_address && banner - *found.area_address < bytes.size())
        identity.release = release_in_banner(bytes.substr(banner - *found.area_address));
    if (identity.release.empty())
        identity.release = find_release(bytes);
    return kernel;
}

StrippedKernel read_elf(const Content &content) {
    const ElfFile file(content);
    if (content.size() > boot_image_limit)
        throw Error(EFBIG, content.path() +
                               " has no symbol table, and is larger than the limit of " +
                               describe_size(boot_image_limit) + " for a stripped kernel");
    const Bytes whole = content.read(0, content.size());
    std::vector<Elf64_Phdr> places = file.segments();
    // Each byte is searched once, whatever the headers say.
    uint64_t searched = 0;
    std::ranges::sort(places, {}, &Elf64_Phdr::p_offset);
    for (const Elf64_Phdr &place : places) {
        if (place.p_type != PT_LOAD || place.p_offset < searched ||
            place.p_offset >= content.size())
            continue;
        const std::string_view bytes = whole.view.substr(place.p_offset, place.p_filesz);
        searched = place.p_offset + bytes.size();
        if (auto found =
                search_file({bytes, place.p_vaddr, file.target(), whole.view}, content.path())) {
            StrippedKernel kernel = identify_kernel(std::move(*found), bytes);
            kernel.identity.build_id = file.build_id();
            return kernel;
        }
    }
    throw Error(EBADMSG, content.path() +
                             " is stripped or cut short, and holds no packed table of symbols" +
                             no_table_advice);
}

std::optional<uint64_t> start_of_image(const UnpackedKallsyms &table, const BareKernel &kernel) {
    const Target &target = kernel.target;
    const bool is_riscv = target.architecture == Architecture::riscv;
    if (const uint64_t start = table.address_of(is_riscv ? "_start" : "_text"))
        return start;
    // Without KALLSYMS_ALL, the table leaves out the code before _stext.
    if (!kernel.text_offset && !is_riscv)
        return std::nullopt;
    const uint64_t alignment = target.is(Architecture::arm, 4) ? 16 << 20 : 2 << 20;
    return (table.rows.front().address & -alignment) + kernel.text_offset.value_or(0);
}

// The kernel's notes follow its table. Those of a vDSO may too, but soon after an ELF header.
std::string build_id_in_image(std::string_view image, size_t table_at, std::endian order) {
    constexpr size_t vdso_headers_size = 4096;
    const std::string_view lead = order == std::endian::little ? "\4\0\0\0\24\0\0\0\3\0\0\0GNU\0"sv
                                                               : "\0\0\0\4\0\0\0\24\0\0\0\3GNU\0"sv;
    // They preceded the constants until Linux 5.5.
    for (const std::string_view part : {image.substr(table_at), image.substr(0, table_at)}) {
        for (std::string_view rest = part;; rest.remove_prefix(lead.size())) {
            const void *note = memmem(rest.data(), rest.size(), lead.data(), lead.size());
            if (!note)
                break;
            rest.remove_prefix(static_cast<const char *>(note) - rest.data());
            const size_t before = std::min<size_t>(rest.data() - part.data(), vdso_headers_size);
            if (!memmem(rest.data() - before, before, ELFMAG, SELFMAG))
                return find_build_id(rest, order);
        }
    }
    return {};
}

StrippedKernel read_flat(const BareKernel &bare) {
    const Content &content = bare.content;
    const std::string foreign = content.path() + " is not an ELF file or a boot image such as a "
                                                 "bzImage, Image or zImage";
    if (content.size() > boot_image_limit)
        throw Error(EFBIG, foreign + " within the limit of " + describe_size(boot_image_limit));
    const Bytes image = content.read(0, content.size());
    std::optional<FoundKallsyms> found =
        search_file({image.view, std::nullopt, bare.target, image.view}, content.path());
    if (!found)
        throw Error(EBADMSG,
                    !bare.had_header
                        ? foreign
                        : content.path() +
                              " is a boot image that is cut short, or holds no table of symbols" +
                              no_table_advice);
    if (!found->area_address)
        found->area_address = start_of_image(found->table, bare);
    std::optional<uint64_t> address = found->area_address;
    // A header of an unknown kind would shift every byte. The banner shows that, if it is listed.
    if (const uint64_t banner = found->table.address_of("linux_banner");
        address && banner != 0 &&
        release_in_banner(content.read(banner - *address, banner_start_size).view).empty())
        address.reset();
    const size_t table_at = found->position;

    StrippedKernel kernel = identify_kernel(std::move(*found), image.view);
    kernel.identity.build_id =
        build_id_in_image(image.view, table_at, kernel.identity.target.byte_order);
    kernel.address = address;
    return kernel;
}

} // namespace

std::optional<StrippedKernel> read_table_in_vmlinux(const ElfFile &file) {
    const ElfFile::Section *constants = file.find_section(".rodata");
    const ElfFile::Section *relocations = file.find_section(".rela.dyn");
    if (!constants || constants->sh_size > boot_image_limit)
        return std::nullopt;
    try {
        const std::string_view bytes = file.content(*constants);
        std::optional<FoundKallsyms> found =
            search_file({bytes, constants->sh_addr, file.target(),
                         relocations ? file.content(*relocations) : ""},
                        file.file().path());
        if (!found)
            return std::nullopt;
        StrippedKernel kernel = identify_kernel(std::move(*found), bytes);
        kernel.identity.build_id = file.build_id();
        return kernel;
    } catch (const Error &error) {
        if (error.code() != EBADMSG)
            throw;
        return std::nullopt;
    }
}

StrippedKernel read_stripped_kernel(const BareKernel &kernel) {
    return is_elf(kernel.content.read(0, SELFMAG).view) ? read_elf(kernel.content)
                                                        : read_flat(kernel);
}

} // namespace ksr
