// SPDX-License-Identifier: MIT
#include "saved/image/boot_image.hpp"

#include "base/decompress.hpp"
#include "base/little_endian.hpp"
#include "core/answer.hpp"
#include "saved/elf/elf_file.hpp"
#include "saved/image/kallsyms_search.hpp"

#include <algorithm>
#include <array>

namespace ksr {
namespace {

using namespace std::string_view_literals;

constexpr size_t header_size = 4096;
constexpr int deepest_wrapping = 4;
// Code and tables hold the magic bytes of a compression by chance, but not often.
constexpr int most_false_streams = 64;

enum class Format { none, bz_image, zboot, z_image, arm64, riscv, loongarch, s390, u_image, efi };

struct Signature {
    Format format;
    size_t offset;
    std::string_view magic;
    std::string_view machine;
};

// The first that fits counts: most are EFI programs as well.
constexpr std::array signatures{
    Signature{Format::bz_image, 0x1fe, "\x55\xaa"sv, ""},
    Signature{Format::zboot, 0, "MZ\0\0zimg"sv, ""},
    Signature{Format::z_image, 0x24, "\x18\x28\x6f\x01"sv, "arm"},
    Signature{Format::z_image, 0x24, "\x01\x6f\x28\x18"sv, "arm"},
    Signature{Format::arm64, 0x38, "ARMd"sv, "aarch64"},
    Signature{Format::riscv, 0x38, "RSC\x05"sv, "riscv64"},
    Signature{Format::loongarch, 0x38, "\xcd\x23\x82\x81\x40\0\0\0PE\0\0\x64\x62"sv, "loongarch64"},
    Signature{Format::s390, 8, "\x02\0\0\x18\x60\0\0\x50\x02\0\0\x68\x60\0\0\x50"sv, "s390x"},
    Signature{Format::u_image, 0, "\x27\x05\x19\x56"sv, ""},
    Signature{Format::efi, 0, "MZ"sv, ""},
};

bool has_at(std::string_view bytes, size_t offset, std::string_view magic) {
    return offset <= bytes.size() && bytes.substr(offset).starts_with(magic);
}

Signature signature_of(std::string_view start) {
    for (const Signature &each : signatures)
        if (has_at(start, each.offset, each.magic) &&
            (each.format != Format::bz_image || has_at(start, 0x202, "HdrS")))
            return each;
    return {Format::none};
}

// Zero past the end.
template <class T>
T field(std::string_view bytes, uint64_t offset) {
    return offset + sizeof(T) <= bytes.size() ? load_le<T>(&bytes[offset]) : 0;
}

[[noreturn]] void refuse_as_cut(const std::string &path) {
    throw Error(EBADMSG, path + " is a boot image that is damaged or cut short");
}

Range checked_part(const Content &content, uint64_t offset, uint64_t size) {
    if (size > boot_image_limit)
        throw Error(EFBIG, content.path() + " is larger than the limit of " +
                               describe_size(boot_image_limit) + " for a boot image");
    if (size == 0 || offset + size > content.size())
        refuse_as_cut(content.path());
    return {offset, size};
}

Bytes read_part(const Content &content, uint64_t offset, uint64_t size) {
    checked_part(content, offset, size);
    return content.read(offset, size);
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

// Fresh memory costs more than fast unpacking does, so this reads in pieces, unpacks in place, and
// keeps only what is wanted. `total` counts even if it fails.
std::optional<Bytes> try_to_unpack(const Content &content, Range packed, Wanted wanted,
                                   size_t &total) {
    using Progress = Decompressor::Progress;
    constexpr size_t piece_size = 64 << 10;
    const Compression compression =
        compression_of(content.read(packed.start, longest_magic).view).value_or(Compression::gzip);
    const auto decompressor = Decompressor::create(compression);
    const std::shared_ptr<char> memory = reserve_pages(boot_image_limit + piece_size);
    prefer_huge_pages(memory.get() + piece_size, boot_image_limit);
    std::string unwanted(piece_size, '\0');

    Bytes input;
    size_t size = 0;
    Range kept{0, UINT64_MAX};
    for (Progress state = Progress::more; state != Progress::ended;) {
        // The rest is unpacked only for the checksum at its end, which this format lacks.
        if (size >= kept.end() && compression == Compression::lz4_legacy)
            break;
        if (input.view.empty()) {
            input = content.read(packed.start, std::min<uint64_t>(packed.size, piece_size));
            packed = Range::between(packed.start + input.view.size(), packed.end());
        }
        const bool keeps = kept.clipped_to({size, piece_size}).size != 0;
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
        if (size < header_size && size + filled >= header_size && wanted == Wanted::likely_symbols)
            kept = likely_constants({memory.get(), header_size}, content.path());
        size += filled;
    }
    return Bytes{{memory.get(), std::min<uint64_t>(size, kept.end())}, memory};
}

Bytes unpack_payload(const Content &content, Range payload, Wanted wanted) {
    if (!is_compressed(content.read(payload.start, longest_magic).view))
        return content.read(payload.start, payload.size);
    size_t total = 0;
    std::optional<Bytes> kernel = try_to_unpack(content, payload, wanted, total);
    if (!kernel)
        refuse_as_cut(content.path());
    return std::move(*kernel);
}

// For a program that unpacks the kernel, and whose header does not say where that is.
std::optional<Bytes> unpack_first_stream(std::string_view program, const std::string &path) {
    constexpr std::string_view first_bytes = "\x1f\xfd\x5d\x28\x42\x04\x02\x89";
    const Content content(Bytes{program}, path);
    size_t total = 0;
    int attempts = 0;
    for (size_t at = 0; (at = program.find_first_of(first_bytes, at)) != program.npos; ++at) {
        if (!is_compressed(program.substr(at)))
            continue;
        std::optional<Bytes> kernel =
            try_to_unpack(content, Range::between(at, program.size()), Wanted::everything, total);
        if (kernel && kernel->view.size() >= header_size)
            return kernel;
        if (++attempts == most_false_streams)
            break;
    }
    return std::nullopt;
}

// Documentation/arch/x86/boot.rst
Range bz_image_payload(const Content &content, std::string_view header) {
    constexpr uint16_t first_protocol_with_payload = 0x208;
    if (field<uint16_t>(header, 0x206) < first_protocol_with_payload)
        throw Error(EBADMSG, content.path() + " is a bzImage from before Linux 2.6.26");
    const uint64_t setup_sectors = field<uint8_t>(header, 0x1f1);
    return checked_part(content,
                        (setup_sectors != 0 ? setup_sectors + 1 : 5) * 512 +
                            field<uint32_t>(header, 0x248),
                        field<uint32_t>(header, 0x24c));
}

// A unified kernel image is an EFI program with the kernel in a section.
std::optional<Bytes> linux_section(const Content &content, std::string_view header) {
    constexpr size_t entry_size = 40;
    const uint64_t pe = field<uint32_t>(header, 0x3c);
    uint64_t entry = pe + 24 + field<uint16_t>(header, pe + 20);
    for (size_t left = field<uint16_t>(header, pe + 6); left != 0; --left, entry += entry_size)
        if (has_at(header, entry, ".linux\0"sv))
            return read_part(content, field<uint32_t>(header, entry + 20),
                             field<uint32_t>(header, entry + 8));
    return std::nullopt;
}

// From the table that a zImage has held since Linux 5.10.
std::optional<uint64_t> z_image_text_offset(std::string_view image) {
    const uint64_t table = field<uint32_t>(image, 0x38);
    if (!has_at(image, 0x34, "EEEE") || !has_at(image, table + 4, "KLSZ") ||
        field<uint32_t>(image, table) < 5)
        return std::nullopt;
    return field<uint32_t>(image, table + 16);
}

// The vmlinuz of mips and the zImage of powerpc are ELF programs that unpack the kernel.
bool may_be_unpacker(const Content &content) {
    const ElfFile file(content);
    const Architecture architecture = file.target().architecture;
    return (architecture == Architecture::mips || architecture == Architecture::powerpc) &&
           file.header().e_type != ET_REL && file.header().e_type != ET_CORE &&
           !file.find_section(".init.text") && content.size() <= boot_image_limit;
}

// What is inside the outermost wrapper, if there is one.
std::optional<Bytes> unwrap_once(BareKernel &kernel, Wanted wanted) {
    const Content &content = kernel.content;
    const std::string &path = content.path();
    const Bytes start = content.read(0, header_size);
    const std::string_view header = start.view;
    if (is_compressed(header)) {
        if (content.size() > unpacked_vmlinux_limit)
            throw Error(EFBIG, path + " is larger than the limit of " +
                                   describe_size(unpacked_vmlinux_limit));
        return Bytes::from(
            unpack(content.read(0, content.size()).view, unpacked_vmlinux_limit, path).content);
    }
    const auto whole = [&] { return read_part(content, 0, content.size()); };
    // These may also hold a kernel that is not compressed.
    const auto unpack_unless_bare = [&]() -> std::optional<Bytes> {
        const Bytes program = whole();
        return has_packed_kallsyms(program.view) ? std::nullopt
                                                 : unpack_first_stream(program.view, path);
    };
    if (is_elf(header))
        return !kernel.had_header && may_be_unpacker(content) ? unpack_unless_bare() : std::nullopt;

    const Signature signature = signature_of(header);
    kernel.had_header |= signature.format != Format::none && signature.format != Format::efi;
    if (!signature.machine.empty())
        kernel.target = Target::of_machine(signature.machine);
    switch (signature.format) {
    case Format::bz_image:
        return unpack_payload(content, bz_image_payload(content, header), wanted);
    case Format::zboot:
        return unpack_payload(
            content, checked_part(content, field<uint32_t>(header, 8), field<uint32_t>(header, 12)),
            Wanted::everything);
    case Format::z_image: {
        const Bytes program = whole();
        kernel.text_offset = z_image_text_offset(program.view);
        if (std::optional<Bytes> unpacked = unpack_first_stream(program.view, path))
            return unpacked;
        refuse_as_cut(path);
    }
    case Format::s390:
        return unpack_unless_bare();
    case Format::u_image:
        return read_part(content, 64, __builtin_bswap32(field<uint32_t>(header, 12)));
    case Format::efi:
        return linux_section(content, header);
    case Format::arm64:
        kernel.text_offset = field<uint64_t>(header, 8);
        return std::nullopt;
    default:
        return std::nullopt;
    }
}

} // namespace

bool is_boot_image(std::string_view start) {
    const Format format = signature_of(start).format;
    // Text may start with MZ.
    return format == Format::efi ? has_at(start, field<uint32_t>(start, 0x3c), "PE\0\0"sv)
                                 : format != Format::none;
}

bool is_bz_image(std::string_view start) {
    return signature_of(start).format == Format::bz_image;
}

BareKernel unwrap_kernel(Content content, Wanted wanted) {
    BareKernel kernel{std::move(content)};
    for (int depth = 0; std::optional<Bytes> inner = unwrap_once(kernel, wanted); ++depth) {
        if (depth == deepest_wrapping)
            throw Error(EBADMSG, kernel.content.path() + " has too many wrappers to be a kernel");
        kernel.content = Content(std::move(*inner), kernel.content.path());
    }
    return kernel;
}

} // namespace ksr
