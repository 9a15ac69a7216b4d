// SPDX-License-Identifier: MIT
#include "saved/image/payload.hpp"

#include "base/binary_cursor.hpp"
#include "base/decompressor.hpp"
#include "kernel/banner.hpp"
#include "saved/elf/elf_file.hpp"
#include "saved/image/kallsyms_search.hpp"

#include <algorithm>
#include <bit>

namespace ksr {
namespace {

// With the first byte of the stream, which is always zero.
constexpr size_t lzma_header_size = 14;
constexpr size_t piece_size = 64 << 10;

std::optional<Compression> compression_of_payload(std::string_view start) {
    return has_lzma_header(start) ? Compression::lzma : compression_of(start);
}

// Where an ELF file is likely to have the table, the banner and the notes. The notes end the
// constants, which follow the much larger text.
Range likely_constants(std::string_view start, const std::string &path) {
    constexpr uint64_t too_small_to_matter = 4 << 20;
    if (is_elf(start))
        for (const Elf64_Phdr &each : ElfFile(Bytes{start}, path).segments())
            if (each.p_type == PT_NOTE && each.p_offset > too_small_to_matter)
                return Range::between(each.p_offset / 3 * 2, each.p_offset + each.p_filesz);
    return {0, UINT64_MAX};
}

// The kernel's build appends the unpacked size to a payload, and gzip ends with it anyway.
size_t likely_size(const Content &content, Range packed) {
    const Bytes last = content.read(packed.end() - 4, 4);
    const uint64_t stated = BinaryCursor(last.view, "a payload").number<uint32_t>();
    const bool is_usual = stated / 2 >= packed.size && stated / 16 <= packed.size;
    return std::min<uint64_t>(is_usual ? stated : 8 * packed.size, boot_image_limit);
}

// Fresh memory costs more than fast unpacking does, so this reads in pieces, unpacks in place, and
// keeps only what is wanted. What outgrows the capacity is measured, and then unpacked again.
// Nothing if the stream is damaged. `total` counts the bytes even then.
std::optional<Bytes> try_to_unpack(const Content &content, Compression compression, Range packed,
                                   Wanted wanted, size_t capacity, size_t &total) {
    using Progress = Decompressor::Progress;
    constexpr size_t elf_headers_size = 4096;
    const auto decompressor = Decompressor::create(compression);
    std::shared_ptr<char> memory = reserve_pages(capacity + piece_size);
    prefer_huge_pages(memory.get() + piece_size, capacity);
    std::string unwanted(piece_size, '\0');

    Bytes input;
    uint64_t next = packed.start;
    size_t size = 0;
    Range kept{0, UINT64_MAX};
    for (Progress state = Progress::more; state != Progress::ended;) {
        // The rest is unpacked only for the checksum at its end, which this format lacks.
        if (size >= kept.end() && compression == Compression::lz4_legacy)
            break;
        if (input.view.empty()) {
            input = content.read(next, std::min<uint64_t>(packed.end() - next, piece_size));
            next += input.view.size();
        }
        const bool keeps = size <= capacity && kept.clipped_to({size, piece_size}).size != 0;
        std::span<char> room(keeps ? memory.get() + size : unwanted.data(), piece_size);
        const size_t unread = input.view.size();
        state = decompressor->step(input.view, room);
        const size_t filled = piece_size - room.size();
        if (state == Progress::more && filled == 0 && input.view.size() == unread)
            state = decompressor->may_end_here() ? Progress::ended : Progress::damaged;
        if ((total += filled) > boot_image_limit)
            throw Error(EFBIG, content.path() + " unpacks to more than the limit of " +
                                   describe_size(boot_image_limit));
        if (state == Progress::damaged)
            return std::nullopt;
        if (wanted == Wanted::likely_symbols && size < elf_headers_size &&
            size + filled >= elf_headers_size)
            kept = likely_constants({memory.get(), elf_headers_size}, content.path());
        size += filled;
    }
    const size_t needed = std::min<uint64_t>(size, kept.end());
    if (needed <= capacity)
        return Bytes{{memory.get(), needed}, memory};
    memory.reset();
    total -= size;
    return try_to_unpack(content, compression, packed, wanted, needed, total);
}

bool may_be_kernel_image(std::string_view bytes) {
    return is_elf(bytes) || is_boot_image(bytes) || !find_release(bytes).empty() ||
           has_packed_kallsyms(bytes);
}

} // namespace

bool has_lzma_header(std::string_view start) {
    if (start.size() < lzma_header_size || start[0] == 0 || start[1] != 0 || start[13] != 0)
        return false;
    BinaryCursor header(start, "an lzma header");
    const unsigned settings = header.byte(); // (pb * 5 + lp) * 9 + lc
    const auto dictionary = header.number<uint32_t>();
    const auto size = header.number<uint64_t>();
    return settings < 5 * 5 * 9 && settings % 9 + settings / 9 % 5 <= 4 && dictionary >= 4096 &&
           dictionary <= 1 << 28 &&
           std::has_single_bit(dictionary % 3 == 0 ? dictionary / 3 : dictionary) &&
           (size == UINT64_MAX || (size >= 4096 && size <= unpacked_vmlinux_limit));
}

Bytes unpack_payload(const Content &content, Range payload, Wanted wanted) {
    const std::optional<Compression> compression = compression_of_payload(
        content.read(payload.start, std::min<uint64_t>(payload.size, lzma_header_size)).view);
    if (!compression || payload.size < lzma_header_size)
        return content.read(payload.start, payload.size);
    size_t total = 0;
    std::optional<Bytes> kernel =
        try_to_unpack(content, *compression, payload, wanted, likely_size(content, payload), total);
    if (!kernel)
        throw Error(EBADMSG, content.path() + ": the compressed kernel is damaged or cut short");
    return std::move(*kernel);
}

std::optional<Bytes> find_payload(std::string_view program, const std::string &path) {
    // Code and tables look like the start of a stream by chance, but not often.
    constexpr int most_false_streams = 64;
    constexpr std::string_view first_magic_bytes = "\x1f\xfd\x5d\x28\x42\x04\x02\x89";
    const Content content(Bytes{program}, path);
    size_t total = 0;
    int attempts = 0;
    for (size_t at = 0; at + lzma_header_size < program.size() && attempts < most_false_streams;
         ++at) {
        const std::string_view rest = program.substr(at);
        if (!has_lzma_header(rest) && first_magic_bytes.find(rest[0]) == std::string_view::npos)
            continue;
        const std::optional<Compression> compression = compression_of_payload(rest);
        if (!compression)
            continue;
        const Range packed{at, rest.size()};
        std::optional<Bytes> kernel = try_to_unpack(
            content, *compression, packed, Wanted::everything, likely_size(content, packed), total);
        if (kernel && may_be_kernel_image(kernel->view))
            return kernel;
        ++attempts;
    }
    return std::nullopt;
}

} // namespace ksr
