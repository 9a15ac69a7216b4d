// SPDX-License-Identifier: MIT
#include "core/build_id.hpp"

#include "base/byte_order.hpp"
#include "base/hex.hpp"

#include <elf.h>

namespace ksr {

std::string find_build_id(std::string_view notes, std::endian order) {
    const auto padded = [](uint64_t size) { return (size + 3) & ~uint64_t{3}; };
    while (notes.size() >= sizeof(Elf64_Nhdr)) {
        const auto field = [&](size_t i) { return load_in_order<uint32_t>(&notes[4 * i], order); };
        const Elf64_Nhdr note{field(0), field(1), field(2)};
        notes.remove_prefix(sizeof note);
        if (padded(note.n_namesz) + padded(note.n_descsz) > notes.size())
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && notes.starts_with("GNU"))
            return to_hex(notes.substr(4, note.n_descsz));
        notes.remove_prefix(padded(note.n_namesz) + padded(note.n_descsz));
    }
    return {};
}

} // namespace ksr
