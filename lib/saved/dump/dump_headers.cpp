// SPDX-License-Identifier: MIT
#include "saved/dump/dump_headers.hpp"

#include "base/binary_cursor.hpp"
#include "base/words.hpp"
#include "kernel/vmcoreinfo.hpp"
#include "saved/elf/elf_file.hpp"

#include <array>
#include <bit>

namespace ksr {
namespace {

// There are a few hundred bytes for each processor.
constexpr uint64_t notes_limit = 64 << 20;

// The caller adds the name of the file.
void require_sound(bool condition, const std::string &problem) {
    if (!condition)
        throw Error(EBADMSG, problem);
}

void require_inside(const Content &dump, uint64_t offset, uint64_t size, const char *what) {
    if (size != 0 && (offset > dump.size() || size > dump.size() - offset))
        throw Error(EBADMSG, std::string(what) + " would pass the end of the file");
}

Bytes read_notes(const Content &dump, uint64_t offset, uint64_t size) {
    require_inside(dump, offset, size, "its notes");
    require_sound(size <= notes_limit, "its notes are too large");
    return dump.read(offset, size);
}

bool is_page_size(uint64_t size) {
    return std::has_single_bit(size) && size >= 4096 && size <= 256 << 10;
}

// libkdumpfile divides, shifts and allocates by these numbers. It takes the last line of a key.
void check_vmcoreinfo(std::string_view text) {
    constexpr size_t longest_key = 256;
    static constexpr std::array<std::pair<std::string_view, bool (*)(uint64_t)>, 3> rules{{
        {"PAGESIZE", is_page_size},
        {"NUMBER(VA_BITS)", [](uint64_t bits) { return bits >= 32 && bits <= 64; }},
        {"NUMBER(TCR_EL1_T1SZ)", [](uint64_t unused_bits) { return unused_bits <= 32; }},
    }};
    while (!text.empty()) {
        const std::string_view line = take_until(text, '\n');
        // It makes a path of each key, with dots between the parts, and keeps that on the stack.
        const std::string_view key = line.substr(0, line.find('='));
        require_sound(!key.starts_with('.') && key.substr(0, key.find('\0')).size() <= longest_key,
                      "its VMCOREINFO has a malformed key");
        for (const auto &[name, is_possible] : rules)
            if (key == name)
                require_sound(is_possible(VmcoreInfo(line).number(key).value_or(UINT64_MAX)),
                              "its VMCOREINFO has an impossible " + std::string(name));
    }
}

void check_notes(std::string_view bytes, std::endian order) {
    for (BinaryCursor notes(bytes, "a note", order); notes.left() >= sizeof(Elf64_Nhdr);) {
        const auto take_padded = [&](uint32_t size) {
            const std::string_view field = notes.bytes(size);
            notes.skip(std::min<size_t>(-size % 4, notes.left()));
            return field;
        };
        const auto owner_size = notes.number<uint32_t>();
        const auto size = notes.number<uint32_t>();
        notes.skip(4); // the type
        const std::string_view owner = take_padded(owner_size);
        if (const std::string_view content = take_padded(size); owner.starts_with("VMCOREINFO"))
            check_vmcoreinfo(content);
    }
}

void check_elf(const Content &dump) {
    const ElfFile file(dump);
    const Elf64_Ehdr &header = file.header();
    const std::vector<Elf64_Phdr> segments = file.segments();
    const bool is_wide = file.target().word_size == 8;
    require_sound(!segments.empty() && segments.size() == header.e_phnum &&
                      header.e_phentsize == (is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)),
                  "its program headers cannot be read");
    if (header.e_shoff != 0 || header.e_shnum != 0)
        require_sound(!file.sections().empty() && header.e_shstrndx < file.sections().size() &&
                          header.e_shentsize == (is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr)),
                      "its section headers cannot be read");
    for (const ElfFile::Section &section : file.sections())
        require_inside(dump, section.sh_offset, section.sh_size, "a section");
    for (const Elf64_Phdr &segment : segments) {
        require_inside(dump, segment.p_offset, segment.p_filesz, "a segment");
        if (segment.p_type == PT_NOTE)
            check_notes(read_notes(dump, segment.p_offset, segment.p_filesz).view,
                        file.target().byte_order);
    }
}

// A header, a second header, two bitmaps of pages, a descriptor for each page that the second
// bitmap has, and then the pages.
class CompressedDump {
public:
    explicit CompressedDump(const Content &dump) : dump_(dump) {}

    uint32_t check() {
        constexpr uint32_t last_likely_version = 255;
        if (number_at(8, 4) > last_likely_version)
            order_ = std::endian::big;
        const uint64_t version = number_at(8, 4);
        // The time before these fields is two longs.
        const bool is_wide = is_page_size(number_at(428, 4));
        const uint64_t sizes_at = is_wide ? 428 : 416;
        const uint64_t block = number_at(sizes_at, 4);
        require_sound(version <= last_likely_version && is_page_size(block),
                      "its header has an impossible version or block size");
        const uint64_t bitmaps_at = (1 + number_at(sizes_at + 4, 4)) * block;
        const uint64_t bitmaps_size = number_at(sizes_at + 8, 4) * block;
        require_sound(bitmaps_size != 0 && number_at(sizes_at + 12, 4) <= 8 * bitmaps_size,
                      "it has more pages than its bitmaps have bits");
        require_inside(dump_, bitmaps_at, bitmaps_size, "its bitmaps");
        check_second_header(block, version, is_wide ? 8 : 4);
        check_last_pages(bitmaps_at + bitmaps_size,
                         count_bits(bitmaps_at + bitmaps_size / 2, bitmaps_size / 2));
        return block;
    }

private:
    uint64_t number_at(uint64_t at, size_t size) const {
        return BinaryCursor(dump_.read(at, size).view, "its header", order_).fixed(size);
    }

    // Versions 3, 4 and 5 each added an offset of 64 bits and a size of one word.
    void check_second_header(uint64_t at, uint64_t version, size_t word) const {
        require_sound(
            version < 2 || number_at(at + word + 4, 4) == 0,
            "it is a part of a split dump; join the parts with makedumpfile --reassemble");
        at += 3 * word + 8;
        // 32-bit arm aligns each offset to 8 bytes, and 32-bit x86 does not.
        const size_t padding = word == 4 && version >= 3 && number_at(at, 8) > dump_.size() ? 4 : 0;
        for (uint64_t added = 3; added <= std::min<uint64_t>(version, 5); ++added, at += 8 + word) {
            at += padding;
            const uint64_t offset = number_at(at, 8);
            const uint64_t size = number_at(at + 8, word);
            if (added == 3)
                check_vmcoreinfo(read_notes(dump_, offset, size).view);
            else if (added == 4)
                check_notes(read_notes(dump_, offset, size).view, order_);
            else
                require_inside(dump_, offset, size, "its list of erased data");
        }
    }

    uint64_t count_bits(uint64_t at, uint64_t size) const {
        constexpr uint64_t piece_size = 64 << 10;
        uint64_t count = 0;
        for (uint64_t done = 0; done < size; done += piece_size) {
            const Bytes piece = dump_.read(at + done, std::min(piece_size, size - done));
            for (BinaryCursor bits(piece.view, "a bitmap"); !bits.at_end();)
                count += std::popcount(bits.native<uint64_t>());
        }
        return count;
    }

    // Pages lie in the order of their descriptors, but all that are zero share the first.
    void check_last_pages(uint64_t descriptors_at, uint64_t count) const {
        constexpr uint64_t descriptor_size = 24;
        constexpr uint64_t batch = 2048;
        require_inside(dump_, descriptors_at, count * descriptor_size, "its list of pages");
        uint64_t previous = 0;
        for (bool all_shared = true; count != 0 && all_shared;) {
            const uint64_t taken = std::min(count, batch);
            count -= taken;
            const Bytes bytes =
                dump_.read(descriptors_at + count * descriptor_size, taken * descriptor_size);
            for (BinaryCursor list(bytes.view, "its list of pages", order_); !list.at_end();) {
                BinaryCursor descriptor = list.take(descriptor_size);
                const auto offset = descriptor.number<uint64_t>();
                require_inside(dump_, offset, descriptor.number<uint32_t>(), "a page");
                all_shared &= previous == 0 || offset == previous;
                previous = offset;
            }
        }
    }

    const Content &dump_;
    std::endian order_ = std::endian::little;
};

} // namespace

void refuse_dump(const std::string &path, const std::string &problem) {
    throw Error(EBADMSG, path + " is a dump that is damaged or cut short: " + problem);
}

uint32_t check_dump_headers(const Content &dump) try {
    if (!is_elf(dump.read(0, SELFMAG).view))
        return CompressedDump(dump).check();
    check_elf(dump);
    return 0;
} catch (const Error &error) {
    if (error.code() != EBADMSG)
        throw;
    refuse_dump(dump.path(), error.what());
}

} // namespace ksr
