// SPDX-License-Identifier: MIT
#include "saved/image/boot_image.hpp"

#include "base/binary_cursor.hpp"
#include "base/decompress.hpp"
#include "saved/elf/elf_file.hpp"
#include "saved/image/fit_image.hpp"
#include "saved/image/kallsyms_search.hpp"
#include "saved/image/payload.hpp"

#include <array>

namespace ksr {
namespace {

using namespace std::string_view_literals;

constexpr size_t header_size = 4096;
constexpr int deepest_wrapping = 4;

enum class Format {
    none,
    bz_image,
    zboot,
    z_image,
    arm64,
    bare, // a header that the kernel itself starts with
    s390,
    u_image,
    fit,
    android,
    android_vendor,
    qualcomm,
    mediatek,
    efi,
};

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
    Signature{Format::bare, 0x38, "RSC\x05"sv, "riscv64"},
    Signature{Format::bare, 0x38, "\xcd\x23\x82\x81\x40\0\0\0PE\0\0\x64\x62"sv, "loongarch64"},
    Signature{Format::s390, 8, "\x02\0\0\x18\x60\0\0\x50\x02\0\0\x68\x60\0\0\x50"sv, "s390x"},
    Signature{Format::u_image, 0, "\x27\x05\x19\x56"sv, ""},
    Signature{Format::fit, 0, "\xd0\x0d\xfe\xed"sv, ""},
    Signature{Format::android, 0, "ANDROID!"sv, ""},
    Signature{Format::android_vendor, 0, "VNDRBOOT"sv, ""},
    Signature{Format::qualcomm, 0, "UNCOMPRESSED_IMG"sv, ""},
    Signature{Format::mediatek, 0, "\x88\x16\x88\x58"sv, ""},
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

// The 32 bits at that offset, or zero past the end.
uint64_t field(std::string_view bytes, uint64_t offset, std::endian order = std::endian::little) {
    return offset + 4 <= bytes.size()
               ? BinaryCursor(bytes.substr(offset), "a header", order).number<uint32_t>()
               : 0;
}

[[noreturn]] void refuse_image(const Content &content, const char *problem) {
    throw Error(EBADMSG, content.path() + " is a boot image that " + problem);
}

Range checked_part(const Content &content, uint64_t offset, uint64_t size) {
    if (size > boot_image_limit)
        throw Error(EFBIG, content.path() + " is larger than the limit of " +
                               describe_size(boot_image_limit) + " for a boot image");
    if (size == 0)
        refuse_image(content, "holds no kernel");
    if (offset + size > content.size())
        refuse_image(content, "is cut short: its header gives a larger size");
    return {offset, size};
}

Bytes read_part(const Content &content, uint64_t offset, uint64_t size) {
    checked_part(content, offset, size);
    return content.read(offset, size);
}

// Documentation/arch/x86/boot.rst
Range bz_image_payload(const Content &content, std::string_view header) {
    constexpr uint16_t first_protocol_with_payload = 0x208;
    if (static_cast<uint16_t>(field(header, 0x206)) < first_protocol_with_payload)
        throw Error(EBADMSG, content.path() + " is a bzImage from before Linux 2.6.26");
    const uint64_t setup_sectors = static_cast<uint8_t>(header[0x1f1]);
    return checked_part(content,
                        (setup_sectors != 0 ? setup_sectors + 1 : 5) * 512 + field(header, 0x248),
                        field(header, 0x24c));
}

// A multi-file image starts with a list of sizes that ends with zero. The kernel is its first file.
Range u_image_payload(const Content &content, std::string_view header) {
    constexpr size_t data_at = 64;
    if (constexpr size_t type_at = 30; !has_at(header, type_at, "\4"))
        return checked_part(content, data_at, field(header, 12, std::endian::big));
    size_t last = data_at;
    while (field(header, last) != 0)
        last += 4;
    return checked_part(content, last + 4, field(header, data_at, std::endian::big));
}

// A unified kernel image is an EFI program with the kernel in a section.
std::optional<Bytes> linux_section(const Content &content, std::string_view header) {
    constexpr size_t entry_size = 40;
    const uint64_t pe = field(header, 0x3c);
    uint64_t entry = pe + 24 + static_cast<uint16_t>(field(header, pe + 20));
    for (uint16_t left = field(header, pe + 6); left != 0; --left, entry += entry_size)
        if (has_at(header, entry, ".linux\0"sv))
            return read_part(content, field(header, entry + 20), field(header, entry + 8));
    return std::nullopt;
}

// From the table that a zImage has held since Linux 5.10.
std::optional<uint64_t> z_image_text_offset(std::string_view image) {
    const uint64_t table = field(image, 0x38);
    if (!has_at(image, 0x34, "EEEE") || !has_at(image, table + 4, "KLSZ") ||
        field(image, table) < 5)
        return std::nullopt;
    return field(image, table + 16);
}

// For content that is either the kernel or a program that unpacks it.
std::optional<Bytes> payload_unless_bare(const Content &content) {
    const Bytes program = read_part(content, 0, content.size());
    return has_packed_kallsyms(program.view) ? std::nullopt
                                             : find_payload(program.view, content.path());
}

// The vmlinuz of mips, the zImage of powerpc and OpenWrt's loader are ELF programs with the kernel
// inside, and with a few symbols of their own.
std::optional<Bytes> unwrap_elf(BareKernel &kernel) {
    const ElfFile file(kernel.content);
    if (file.is_module() || file.header().e_type == ET_CORE || file.find_section(".init.text") ||
        kernel.content.size() > boot_image_limit || file.find_symbol("_stext"))
        return std::nullopt;
    std::optional<Bytes> payload = payload_unless_bare(kernel.content);
    const Architecture architecture = file.target().architecture;
    kernel.is_loader =
        !payload && (architecture == Architecture::mips || architecture == Architecture::powerpc);
    return payload;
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
    if (is_elf(header))
        return wanted == Wanted::everything ? unwrap_elf(kernel) : std::nullopt;

    const Signature signature = signature_of(header);
    kernel.had_header |= signature.format != Format::none && signature.format != Format::efi;
    if (!signature.machine.empty())
        kernel.target = Target::of_machine(signature.machine);
    const auto payload = [&](Range part) {
        return unpack_payload(content, checked_part(content, part.start, part.size),
                              Wanted::everything);
    };
    switch (signature.format) {
    case Format::none:
        if (has_lzma_header(header))
            return payload({0, content.size()});
        // What a boot image starts may be a loader that has no header of its own.
        return kernel.had_header && wanted == Wanted::everything && !header.empty()
                   ? payload_unless_bare(content)
                   : std::nullopt;
    case Format::bz_image:
        return unpack_payload(content, bz_image_payload(content, header), wanted);
    case Format::zboot:
        return payload({field(header, 8), field(header, 12)});
    case Format::z_image: {
        const Bytes program = read_part(content, 0, content.size());
        kernel.text_offset = z_image_text_offset(program.view);
        if (std::optional<Bytes> unpacked = find_payload(program.view, path))
            return unpacked;
        refuse_image(content, "is damaged or cut short: no stream in it unpacks to a kernel");
    }
    case Format::arm64:
        kernel.text_offset = field(header, 8);
        return std::nullopt;
    case Format::bare:
        return std::nullopt;
    case Format::s390:
        return payload_unless_bare(content);
    case Format::u_image:
        return payload(u_image_payload(content, header));
    case Format::fit:
        return payload(find_kernel_in_fit(
            content, checked_part(content, 0, field(header, 4, std::endian::big)).size));
    case Format::android: {
        // The header fills a page. From version 3 that is 4096 bytes, and the field is zero.
        const uint64_t page = field(header, 36);
        return payload({page != 0 ? page : 4096, field(header, 8)});
    }
    case Format::android_vendor:
        refuse_image(content, "holds no kernel; that is in boot.img");
    case Format::qualcomm:
        return payload({20, field(header, 16)});
    case Format::mediatek:
        return payload({512, field(header, 4)});
    case Format::efi:
        return linux_section(content, header);
    }
    return std::nullopt;
}

} // namespace

bool is_boot_image(std::string_view start) {
    const Format format = signature_of(start).format;
    // Only firmware uses lzma with settings of its own.
    if (has_lzma_header(start) && !is_compressed(start))
        return true;
    // Text may start with MZ.
    return format == Format::efi ? has_at(start, field(start, 0x3c), "PE\0\0"sv)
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
