// SPDX-License-Identifier: MIT
#include "saved/dump/dump_file.hpp"

#include "base/decompress.hpp"
#include "base/file_reader.hpp"
#include "base/shared_library.hpp"
#include "saved/dump/dump.hpp"
#include "saved/dump/dump_headers.hpp"
#include "saved/dump/flattened_dump.hpp"
#include "saved/elf/elf_file.hpp"

#include <algorithm>
#include <libkdumpfile/kdumpfile.h>

namespace ksr {
namespace {

// It is under the LGPL, which asks nothing of a program that only loads it.
struct LibKdumpfile : SharedLibrary {
#if KDUMPFILE_VERSION >= KDUMPFILE_MKVER(0, 5, 5)
    LibKdumpfile() : SharedLibrary("libkdumpfile.so.12", "libkdumpfile12") {}
#else
    LibKdumpfile() : SharedLibrary("libkdumpfile.so.10", "libkdumpfile10") {}
#endif
    KSYMRES_IMPORT(kdump_new);
    KSYMRES_IMPORT(kdump_free);
    KSYMRES_IMPORT(kdump_get_addrxlat);
    KSYMRES_IMPORT(kdump_get_attr);
    KSYMRES_IMPORT(kdump_get_err);
    KSYMRES_IMPORT(kdump_open_fdset);
    KSYMRES_IMPORT(kdump_read);
    KSYMRES_IMPORT(kdump_set_attr);
    KSYMRES_IMPORT(kdump_vmcoreinfo_raw);
    // From libaddrxlat, which it depends on.
    KSYMRES_IMPORT(addrxlat_ctx_decref);
    KSYMRES_IMPORT(addrxlat_fulladdr_conv);
    KSYMRES_IMPORT(addrxlat_sys_decref);
};

const LibKdumpfile &lib() {
    return loaded<LibKdumpfile>();
}

void refuse_unless_dump(std::string_view start, const std::string &path) {
    if (is_compressed(start))
        throw Error(EBADMSG, path + " is compressed as a whole; a dump must be unpacked first");
    if (is_elf(start) && !is_dump(start))
        throw Error(EBADMSG, path + " is an ELF file but not a dump; open it as a vmlinux");
    if (!is_dump(start))
        throw Error(EBADMSG, path + " is not a dump from kdump, makedumpfile or QEMU");
}

// QEMU's compressed dumps do not name their architecture in a way that libkdumpfile accepts.
void supply_architecture(kdump_ctx_t *context) {
    kdump_attr_t value{};
    if (lib().kdump_get_attr(context, KDUMP_ATTR_ARCH_NAME, &value) == KDUMP_OK)
        return;
    for (const auto &[key, name] :
         {std::pair("linux.vmcoreinfo.NUMBER.KERNEL_IMAGE_SIZE", "x86_64"),
          std::pair("linux.vmcoreinfo.NUMBER.kimage_voffset", "aarch64"),
          std::pair("linux.vmcoreinfo.NUMBER.va_kernel_pa_offset", "riscv64")}) {
        const kdump_attr_t architecture{KDUMP_STRING, {.string = name}};
        if (lib().kdump_get_attr(context, key, &value) == KDUMP_OK)
            lib().kdump_set_attr(context, KDUMP_ATTR_ARCH_NAME, &architecture);
    }
}

// QEMU writes arm64's memory in blocks of 64 KiB, whatever the kernel's page size is, and
// libkdumpfile takes the two to be the same.
// Returns whether they differ.
bool keep_block_size(kdump_ctx_t *context, uint32_t size) {
    kdump_attr_t page_shift{};
    if (lib().kdump_get_attr(context, KDUMP_ATTR_PAGE_SHIFT, &page_shift) != KDUMP_OK ||
        size == 0 || page_shift.val.number == static_cast<unsigned>(std::countr_zero(size)))
        return false;
    const kdump_attr_t block_size{KDUMP_NUMBER, {.number = size}};
    lib().kdump_set_attr(context, KDUMP_ATTR_PAGE_SIZE, &block_size);
    lib().kdump_set_attr(context, KDUMP_ATTR_XLAT_FORCE ".page_shift", &page_shift);
    return true;
}

} // namespace

DumpFile::DumpFile(const std::string &path) {
    auto file = std::make_shared<const FileReader>(path);
    const Bytes start = Content(file).read(0, dump_magic_size);
    refuse_unless_dump(start.view, path);
    constexpr bool reads_flattened = KDUMPFILE_VERSION >= KDUMPFILE_MKVER(0, 5, 3);
    // Only rearranged can such a dump be checked, but a large one is better read than refused.
    const bool as_it_is =
        is_flattened(start.view) && reads_flattened && file->size() > flattened_limit;
    if (is_flattened(start.view) && !as_it_is)
        file = std::make_shared<const FileReader>(unflatten(*file), path);
    const uint32_t block_size = as_it_is ? 0 : check_dump_headers(Content(file));
    file_ = file;
    open(is_elf(Content(file).read(0, SELFMAG).view));

    supply_architecture(context_.get());
    has_large_blocks_ = keep_block_size(context_.get(), block_size);
    const kdump_attr_t system{KDUMP_STRING, {.string = "linux"}};
    if (lib().kdump_set_attr(context_.get(), KDUMP_ATTR_OSTYPE, &system) != KDUMP_OK)
        throw Error(EBADMSG,
                    path + " is a dump whose page tables cannot be followed: " + problem());
    char *text = nullptr;
    if (lib().kdump_vmcoreinfo_raw(context_.get(), &text) != KDUMP_OK)
        throw Error(EBADMSG, path + " has no VMCOREINFO, so it is not a kernel's dump, or comes "
                                    "from a QEMU without -device vmcoreinfo and qemu_fw_cfg");
    vmcoreinfo_ = std::unique_ptr<char, void (*)(void *)>(text, free).get();
}

void DumpFile::open(bool is_elf_dump) {
    kdump_ctx_t *context = lib().kdump_new();
    if (!context)
        throw std::bad_alloc();
    // A mapped file raises SIGBUS once it is truncated.
    const kdump_attr_t never{KDUMP_NUMBER, {.number = KDUMP_MMAP_NEVER}};
    lib().kdump_set_attr(context, KDUMP_ATTR_FILE_MMAP_POLICY, &never);
    const int descriptor = file_->fd().get();
    const bool opened = lib().kdump_open_fdset(context, 1, &descriptor) == KDUMP_OK;
    // After it fails to open a compressed dump, libkdumpfile 0.5.1 crashes in freeing the context.
    context_.reset(
        context, opened || is_elf_dump ? lib().kdump_free : +[](kdump_ctx_t *) {});
    if (!opened)
        refuse_dump(file_->path(), problem());
}

Target DumpFile::target() const {
    const auto get = [&](const char *key, kdump_attr_t &attribute) {
        return lib().kdump_get_attr(context_.get(), key, &attribute) == KDUMP_OK;
    };
    kdump_attr_t value{};
    Target target =
        get(KDUMP_ATTR_ARCH_NAME, value) ? Target::of_machine(value.val.string) : Target{};
    if (get(KDUMP_ATTR_PTR_SIZE, value))
        target.word_size = value.val.number == 4 ? 4 : 8;
    if (get(KDUMP_ATTR_BYTE_ORDER, value))
        target.byte_order =
            value.val.number == KDUMP_BIG_ENDIAN ? std::endian::big : std::endian::little;
    return target;
}

bool DumpFile::read(uint64_t address, void *buffer, size_t size) {
    if (!has_large_blocks_)
        return lib().kdump_read(context_.get(), KDUMP_KVADDR, address, buffer, &size) == KDUMP_OK;

    // The library would translate only the start of each block.
    addrxlat_ctx_t *translator = nullptr;
    addrxlat_sys_t *system = nullptr;
    if (lib().kdump_get_addrxlat(context_.get(), &translator, &system) != KDUMP_OK)
        return false;
    for (char *next = static_cast<char *>(buffer); size != 0;) {
        addrxlat_fulladdr_t place{address, ADDRXLAT_KVADDR};
        size_t count = std::min<uint64_t>(size, page_size - address % page_size);
        if (lib().addrxlat_fulladdr_conv(&place, ADDRXLAT_MACHPHYSADDR, translator, system) !=
                ADDRXLAT_OK ||
            lib().kdump_read(context_.get(), KDUMP_MACHPHYSADDR, place.addr, next, &count) !=
                KDUMP_OK)
            break;
        address += count;
        next += count;
        size -= count;
    }
    lib().addrxlat_sys_decref(system);
    lib().addrxlat_ctx_decref(translator);
    return size == 0;
}

std::string DumpFile::problem() const {
    const char *text = lib().kdump_get_err(context_.get());
    return text ? text : "no reason is known";
}

} // namespace ksr
