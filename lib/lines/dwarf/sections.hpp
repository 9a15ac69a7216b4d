// SPDX-License-Identifier: MIT
//
// Our own reader of DWARF, for the ordinary case. libdw wants every section whole in memory, which
// for a kernel is 300 MB, and takes twelve times as long over a short trace.
#pragma once

#include "base/binary_cursor.hpp"
#include "base/paged_bytes.hpp"
#include "lines/dwarf/unit_rows.hpp"
#include "saved/elf/elf_file.hpp"

namespace ksr::dwarf {

// What this reader does not fully know. Like damage, it is libdw's to judge.
class Declined : public Error {
public:
    explicit Declined(const char *what) : Error(EBADMSG, std::string("declined ") + what) {}
};

// The sections that tell lines and calls, unpacked and relocated.
struct Sections {
    // The addresses are those given to a module's sections, by index. Other files have none.
    Sections(const ElfFile &file, std::span<const uint64_t> addresses);

    BinaryCursor cursor(std::string_view bytes) const { return {bytes, "DWARF", order}; }
    // The size of the unit or line program at the offset, with its length field.
    uint64_t size_of_unit(const PagedBytes &section, uint64_t offset) const;

    PagedBytes info, abbrev, aranges, line, line_str, str, str_offsets, addr, ranges, rnglists;
    std::endian order;
};

// A module is not linked, so its debug sections have blanks for every address and offset.
std::vector<uint64_t> symbol_values(const ElfFile &module, std::span<const uint64_t> addresses);
void relocate(const ElfFile &module, std::span<const uint64_t> values, size_t section,
              std::span<char> content);

std::vector<UnitRange> list_unit_ranges(Sections &sections, bool is_thorough);
void read_ordinary_unit(Sections &sections, uint64_t offset, UnitRows rows);

} // namespace ksr::dwarf
