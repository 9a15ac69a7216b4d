// SPDX-License-Identifier: MIT
#include "lines/debug_file.hpp"

#include "base/decompress.hpp"
#include "base/hex.hpp"
#include "core/kallsyms_order.hpp"

#include <algorithm>

namespace ksr {
namespace {

constexpr size_t unpacked_limit = size_t{2} << 30;

Content open_unpacked(const std::string &path) {
    Content file(std::make_shared<FileReader>(path));
    if (!is_compressed(file.read(0, longest_magic).view))
        return file;
    if (file.size() > unpacked_limit)
        throw Error(EFBIG, path + " is larger than the limit of " + describe_size(unpacked_limit));
    return {Bytes::from(unpack(file.read(0, file.size()).view, unpacked_limit, path).content),
            path};
}

Content open_elf(const std::string &path) {
    Content file = open_unpacked(path);
    if ((path.find("vmlinuz") != path.npos || path.ends_with("Image")) &&
        !is_elf(file.read(0, SELFMAG).view))
        throw Error(EBADMSG, path + " is not an ELF file. A vmlinuz or bzImage has no source "
                                    "lines: use the vmlinux from the kernel's debug package");
    return file;
}

} // namespace

DebugFile::DebugFile(const std::string &path) : elf_(open_elf(path)) {
    if (elf_.sections().empty())
        throw Error(EBADMSG, path + " has no sections: it may be cut short");
    if (!is_module())
        return;
    // Not zero, which in DWARF stands for code that was discarded. No two sections touch.
    uint64_t next = 0x100000;
    for (const ElfFile::Section &section : elf_.sections())
        module_addresses_.push_back(
            section.sh_flags & SHF_ALLOC
                ? std::exchange(next, (next + section.sh_size + 16) & ~15ULL)
                : 0);
}

std::string DebugFile::release() const {
    // With no symbol to point at the banner, ElfFile would search megabytes.
    if (!release_)
        release_ = is_module() || elf_.has_symtab() ? elf_.release() : "";
    return *release_;
}

uint64_t DebugFile::dwarf_size() const {
    const ElfFile::Section *info = elf_.find_section(".debug_info");
    info = info ? info : elf_.find_section(".zdebug_info");
    return info && info->sh_type != SHT_NOBITS ? info->sh_size : 0;
}

bool DebugFile::has_changed() const {
    return elf_.file().file() && elf_.file().file()->has_changed();
}

// With the symbols whose values lie from the first of the pair to the second.
std::string DebugFile::pack(SymbolPacker packer,
                            std::optional<std::pair<uint64_t, uint64_t>> values) const {
    constexpr uint32_t not_loaded = UINT32_MAX;
    std::vector<uint32_t> numbers(elf_.sections().size(), not_loaded);
    for (size_t i = 0; i < numbers.size(); ++i)
        if (const ElfFile::Section &section = elf_.sections()[i]; section.sh_flags & SHF_ALLOC)
            numbers[i] = packer.add_section(
                section.name, {.address = is_module() ? module_addresses_[i] : section.sh_addr,
                               .size = section.sh_size,
                               .file_address = is_module() ? 0 : section.sh_addr,
                               .alignment = section.sh_addralign,
                               .is_code = (section.sh_flags & SHF_EXECINSTR) != 0});
    const auto add = [&](const ElfFile::Symbol &symbol) {
        if (numbers[symbol.section] != not_loaded && !is_unlisted_name(symbol.name))
            packer.add_symbol(symbol.name,
                              symbol.value + (is_module() ? module_addresses_[symbol.section] : 0),
                              symbol.size, numbers[symbol.section], symbol.kind == STT_FUNC);
    };
    if (values)
        elf_.for_each_symbol(add, values->first, values->second);

    if (!text_start_) {
        const auto start = is_module() ? std::nullopt : elf_.find_symbol("_stext");
        const bool is_code = start && (elf_.sections()[start->section].sh_flags & SHF_EXECINSTR);
        text_start_ = is_code ? std::vector{start->value} : std::vector<uint64_t>();
    }
    return packer.pack(*text_start_, release());
}

std::string DebugFile::pack_symbols() const {
    const auto [count, name_bytes] = elf_.symbol_sizes();
    return pack({count, name_bytes}, {{0, UINT64_MAX}});
}

std::string DebugFile::pack_layout() const {
    return pack({}, std::nullopt);
}

std::string DebugFile::pack_symbols_before(uint64_t address) const {
    constexpr uint64_t longest_function = 16 << 10;
    return pack({}, {{address - std::min(address, longest_function), address}});
}

} // namespace ksr
