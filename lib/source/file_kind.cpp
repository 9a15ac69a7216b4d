// SPDX-License-Identifier: MIT
#include "source/file_kind.hpp"

#include "base/decompress.hpp"
#include "base/input.hpp"
#include "saved/dump/dump.hpp"
#include "saved/image/kernel_file.hpp"
#include "saved/kallsyms/kallsyms_text.hpp"
#include "saved/snapshot/snapshot.hpp"

#include <sys/stat.h>

namespace ksr {
namespace {

constexpr size_t start_size = 4096;
static_assert(start_size >= boot_magic_size && start_size >= dump_magic_size);

// Damage is left for the file's own reader to report.
std::string unpack_start(const Content &content, Compression compression) {
    constexpr size_t piece_size = 16 << 10;
    const std::unique_ptr<Decompressor> decompressor = Decompressor::create(compression);
    std::string start(start_size, '\0');
    std::span<char> room = start;
    auto progress = Decompressor::Progress::more;
    const auto wants_more = [&] {
        return !room.empty() && progress == Decompressor::Progress::more;
    };
    for (uint64_t offset = 0; wants_more() && offset < content.size(); offset += piece_size) {
        const Bytes piece = content.read(offset, piece_size);
        std::string_view input = piece.view;
        for (size_t left = 0; wants_more() && left != input.size() + room.size();) {
            left = input.size() + room.size();
            progress = decompressor->step(input, room);
        }
    }
    start.resize(start.size() - room.size());
    return start;
}

bool starts_symbol_list(std::string start) try {
    return has_symbol_line(to_text(std::move(start), ""));
} catch (const Error &) {
    return false;
}

} // namespace

ksymres_backend kind_of_file(const Content &content) {
    std::string start(content.read(0, start_size).view);
    if (const std::optional<Compression> compression = compression_of(start))
        start = unpack_start(content, *compression);
    if (is_dump(start))
        return KSYMRES_BACKEND_VMCORE;
    if (is_snapshot(start))
        return KSYMRES_BACKEND_SNAPSHOT;
    if (is_elf(start) || is_boot_image(start))
        return KSYMRES_BACKEND_VMLINUX;
    return starts_symbol_list(std::move(start)) ? KSYMRES_BACKEND_KALLSYMS : KSYMRES_BACKEND_AUTO;
}

ksymres_backend kind_of_regular_file(const std::string &path) try {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)
               ? kind_of_file(Content::open(path, 0))
               : KSYMRES_BACKEND_AUTO;
} catch (const Error &) {
    return KSYMRES_BACKEND_AUTO;
}

} // namespace ksr
