// SPDX-License-Identifier: MIT
#include "saved/dump/dump_headers.hpp"

#include "base/byte_order.hpp"
#include "saved/elf/elf_file.hpp"

namespace ksr {
namespace {

// There are a few hundred bytes for each processor.
constexpr uint64_t notes_limit = 64 << 20;

void require(bool condition, const Content &dump) {
    if (!condition)
        throw Error(EBADMSG, dump.path() + " is a dump that is damaged or cut short");
}

void require_inside(const Content &dump, uint64_t offset, uint64_t size) {
    require(size == 0 || (offset <= dump.size() && size <= dump.size() - offset), dump);
}

Bytes read_notes(const Content &dump, uint64_t offset, uint64_t size) {
    require_inside(dump, offset, size);
    require(size <= notes_limit, dump);
    return dump.read(offset, size);
}

// libkdumpfile makes a path of each key, with dots between its parts.
void check_vmcoreinfo(const Content &dump, std::string_view text) {
    require(!text.starts_with('.') && text.find("\n.") == std::string_view::npos, dump);
}

void check_notes(const Content &dump, uint64_t offset, uint64_t size, std::endian order) {
    const Bytes notes = read_notes(dump, offset, size);
    for (std::string_view rest = notes.view; rest.size() >= sizeof(Elf64_Nhdr);) {
        const auto padded = [&](size_t at) {
            return (uint64_t{load_in_order<uint32_t>(&rest[at], order)} + 3) & ~uint64_t{3};
        };
        const uint64_t length = sizeof(Elf64_Nhdr) + padded(0) + padded(4);
        require(length <= rest.size() + 3, dump);
        if (constexpr std::string_view owner = "VMCOREINFO";
            rest.substr(sizeof(Elf64_Nhdr)).starts_with(owner))
            check_vmcoreinfo(
                dump, rest.substr(std::min<uint64_t>(sizeof(Elf64_Nhdr) + padded(0), rest.size()),
                                  padded(4)));
        rest.remove_prefix(std::min<uint64_t>(length, rest.size()));
    }
}

void check_elf(const Content &dump) {
    const ElfFile file(dump);
    const Elf64_Ehdr &header = file.header();
    const std::vector<Elf64_Phdr> segments = file.segments();
    const bool is_wide = file.target().word_size == 8;
    require(!segments.empty() && segments.size() == header.e_phnum &&
                header.e_phentsize == (is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)),
            dump);
    if (header.e_shoff != 0 || header.e_shnum != 0)
        require(!file.sections().empty() && header.e_shstrndx < file.sections().size() &&
                    header.e_shentsize == (is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr)),
                dump);
    for (const ElfFile::Section &section : file.sections())
        require_inside(dump, section.sh_offset, section.sh_size);
    for (const Elf64_Phdr &segment : segments) {
        require_inside(dump, segment.p_offset, segment.p_filesz);
        if (segment.p_type == PT_NOTE)
            check_notes(dump, segment.p_offset, segment.p_filesz, file.target().byte_order);
    }
}

// A header, a second header, two bitmaps of pages, a descriptor for each page that the second
// bitmap has, and then the pages.
class CompressedDump {
public:
    explicit CompressedDump(const Content &dump) : dump_(dump) {}

    uint32_t check() {
        constexpr uint32_t last_likely_version = 255;
        if (number<uint32_t>(8) > last_likely_version)
            order_ = std::endian::big;
        const uint32_t version = number<uint32_t>(8);
        // The time before these fields is two longs.
        const bool is_wide = is_block_size(number<uint32_t>(428));
        const uint64_t sizes_at = is_wide ? 428 : 416;
        const uint64_t block = number<uint32_t>(sizes_at);
        require(version <= last_likely_version && is_block_size(block), dump_);
        const uint64_t bitmaps_at = (1 + uint64_t{number<uint32_t>(sizes_at + 4)}) * block;
        const uint64_t bitmaps_size = number<uint32_t>(sizes_at + 8) * block;
        require(bitmaps_size != 0 && number<uint32_t>(sizes_at + 12) <= 8 * bitmaps_size, dump_);
        require_inside(dump_, bitmaps_at, bitmaps_size);

        if (is_wide && version >= 3)
            check_vmcoreinfo(
                dump_,
                read_notes(dump_, number<uint64_t>(block + 32), number<uint64_t>(block + 40)).view);
        if (is_wide && version >= 4)
            check_notes(dump_, number<uint64_t>(block + 48), number<uint64_t>(block + 56), order_);
        if (is_wide && version >= 5)
            require_inside(dump_, number<uint64_t>(block + 64), number<uint64_t>(block + 72));
        if (version >= 2 && number<uint32_t>(block + (is_wide ? 12 : 8)) != 0)
            throw Error(EBADMSG, dump_.path() + " is a part of a split dump; join the parts with "
                                                "makedumpfile --reassemble");
        check_last_pages(bitmaps_at + bitmaps_size,
                         count_bits(bitmaps_at + bitmaps_size / 2, bitmaps_size / 2));
        return block;
    }

private:
    static bool is_block_size(uint64_t size) {
        return std::has_single_bit(size) && size >= 4096 && size <= 256 << 10;
    }

    template <class T>
    T number(uint64_t at) const {
        require_inside(dump_, at, sizeof(T));
        return load_in_order<T>(dump_.read(at, sizeof(T)).view.data(), order_);
    }

    uint64_t count_bits(uint64_t at, uint64_t size) const {
        constexpr uint64_t piece_size = 64 << 10;
        uint64_t count = 0;
        for (uint64_t done = 0; done < size; done += piece_size) {
            const Bytes piece = dump_.read(at + done, std::min(piece_size, size - done));
            for (size_t i = 0; i + 8 <= piece.view.size(); i += 8)
                count +=
                    std::popcount(load_in_order<uint64_t>(&piece.view[i], std::endian::native));
        }
        return count;
    }

    // Pages lie in the order of their descriptors, but all that are zero share the first.
    void check_last_pages(uint64_t descriptors_at, uint64_t count) const {
        constexpr uint64_t descriptor_size = 24;
        constexpr uint64_t batch = 2048;
        require_inside(dump_, descriptors_at, count * descriptor_size);
        uint64_t previous = 0;
        for (bool all_shared = true; count != 0 && all_shared;) {
            const uint64_t taken = std::min(count, batch);
            count -= taken;
            const Bytes descriptors =
                dump_.read(descriptors_at + count * descriptor_size, taken * descriptor_size);
            for (size_t at = 0; at < descriptors.view.size(); at += descriptor_size) {
                const auto offset = load_in_order<uint64_t>(&descriptors.view[at], order_);
                require_inside(dump_, offset,
                               load_in_order<uint32_t>(&descriptors.view[at + 8], order_));
                all_shared &= previous == 0 || offset == previous;
                previous = offset;
            }
        }
    }

    const Content &dump_;
    std::endian order_ = std::endian::little;
};

} // namespace

uint32_t check_dump_headers(const Content &dump) {
    if (!is_elf(dump.read(0, SELFMAG).view))
        return CompressedDump(dump).check();
    check_elf(dump);
    return 0;
}

} // namespace ksr
