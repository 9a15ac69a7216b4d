// SPDX-License-Identifier: MIT
#include "lines/dwarf/sections.hpp"

#include "base/decompressor.hpp"

namespace ksr::dwarf {
namespace {

Bytes unpack_section(const ElfFile &file, const ElfFile::Section &section) {
    constexpr uint64_t limit = uint64_t{4095} << 20;
    constexpr uint32_t zstd = 2; // ELFCOMPRESS_ZSTD, which libelf has only since 0.189
    const Bytes packed = file.file().read(section.sh_offset, section.sh_size);
    const std::string what = file.file().path() + ": its section " + std::string(section.name);
    const size_t word = file.target().word_size;
    BinaryCursor header(packed.view, "a compressed section", file.target().byte_order);
    const uint64_t method = header.take(word).fixed(4);
    const uint64_t size = header.take(2 * word).fixed(word);
    if (method != ELFCOMPRESS_ZLIB && method != zstd)
        throw Declined("a method of compression");
    if (size > limit)
        throw Error(EFBIG, what + " is larger than the limit of " + describe_size(limit));

    const std::shared_ptr<char> memory = reserve_pages(size);
    prefer_huge_pages(memory.get(), size);
    const auto stream =
        Decompressor::create(method == zstd ? Compression::zstd : Compression::gzip);
    std::string_view input = header.rest();
    for (std::span<char> room(memory.get(), size); !room.empty();) {
        const size_t before = input.size() + room.size();
        if (stream->step(input, room) == Decompressor::Progress::damaged ||
            input.size() + room.size() == before)
            throw Error(EBADMSG, what + " is damaged");
    }
    return {{memory.get(), size}, memory};
}

PagedBytes load(const ElfFile &file, const char *name, std::span<const uint64_t> values) {
    const ElfFile::Section *section = file.find_section(name);
    if (!section || section->sh_type == SHT_NOBITS)
        return {};
    if (section->sh_flags & SHF_GROUP)
        throw Declined("a group of sections");
    const Content &content = file.file();
    if (!file.is_in_file(*section))
        throw Error(EBADMSG, content.path() + " is damaged or cut short");
    const bool is_packed = section->sh_flags & SHF_COMPRESSED;
    if (!file.is_module() && !is_packed && content.file())
        return {content.shared_file(), section->sh_offset, section->sh_size};
    Bytes bytes = is_packed ? unpack_section(file, *section)
                            : content.read(section->sh_offset, section->sh_size);
    if (!file.is_module())
        return PagedBytes(bytes);
    if (!is_packed && !content.file())
        bytes = Bytes::from(std::string(bytes.view)); // libdw may yet need the original
    relocate(file, values, section - file.sections().data(),
             {const_cast<char *>(bytes.view.data()), bytes.view.size()});
    return PagedBytes(bytes);
}

} // namespace

Sections::Sections(const ElfFile &file, std::span<const uint64_t> addresses)
    : order(file.target().byte_order) {
    for (const ElfFile::Section &section : file.sections())
        if (section.name == ".gnu_debugaltlink" || section.name == ".debug_sup" ||
            section.name.starts_with(".zdebug_"))
            throw Declined("a kind of section");
    const auto values = file.is_module() ? symbol_values(file, addresses) : std::vector<uint64_t>();
    // clang-format off
    for (const auto &[bytes, name] : std::initializer_list<std::pair<PagedBytes *, const char *>>{
             {&info, ".debug_info"}, {&abbrev, ".debug_abbrev"}, {&aranges, ".debug_aranges"},
             {&line, ".debug_line"}, {&line_str, ".debug_line_str"}, {&str, ".debug_str"},
             {&str_offsets, ".debug_str_offsets"}, {&addr, ".debug_addr"},
             {&ranges, ".debug_ranges"}, {&rnglists, ".debug_rnglists"}})
        *bytes = load(file, name, values);
    // clang-format on
}

uint64_t Sections::size_of_unit(const PagedBytes &section, uint64_t offset) const {
    const uint64_t size = 4 + cursor(section.copy(offset, 4).view).fixed(4);
    if (size > section.size() - offset || size > UINT32_MAX)
        throw Declined("64-bit DWARF, or a unit that is cut short");
    return size;
}

} // namespace ksr::dwarf
