// SPDX-License-Identifier: MIT
#include "core/build_id.hpp"

#include "base/binary_cursor.hpp"
#include "base/hex.hpp"

#include <elf.h>

namespace ksr {

std::string find_build_id(std::string_view notes, std::endian order) {
    const auto padded = [](uint64_t size) { return (size + 3) & ~uint64_t{3}; };
    for (BinaryCursor in(notes, "a note", order); in.left() >= sizeof(Elf64_Nhdr);) {
        const Elf64_Nhdr note{in.number<uint32_t>(), in.number<uint32_t>(), in.number<uint32_t>()};
        if (padded(note.n_namesz) + padded(note.n_descsz) > in.left())
            break;
        const std::string_view owner = in.padded_text(padded(note.n_namesz));
        const std::string_view content = in.bytes(padded(note.n_descsz));
        if (note.n_type == NT_GNU_BUILD_ID && owner == "GNU")
            return to_hex(content.substr(0, note.n_descsz));
    }
    return {};
}

} // namespace ksr
