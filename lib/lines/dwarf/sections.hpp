// SPDX-License-Identifier: MIT
//
// libdw wants every section whole in memory. It maps them, and the .dwo files that it opens itself,
// so that a rebuild kills the process; read instead, a kernel's take 300 MB. This folder reads only
// the units that a question needs.
#pragma once

#include "base/paged_bytes.hpp"
#include "lines/dwarf/cursor.hpp"
#include "saved/elf/elf_file.hpp"

namespace ksr::dwarf {

// The sections that tell lines and calls, unpacked and relocated.
struct Sections {
    // The addresses are those given to a module's sections, by index. Other files have none.
    explicit Sections(const ElfFile &file, std::span<const uint64_t> addresses = {});

    // Opens a file that another refers to. Null if it cannot be read, or has another build ID.
    static std::unique_ptr<Sections> open(const std::string &path,
                                          const std::string &build_id = "");

    // Call this before threads share the sections.
    void load_shared_parts();

    Cursor cursor(std::string_view bytes) const { return Cursor(bytes, is_big_endian); }
    // The size of the unit or line program at the offset, with its length field.
    uint64_t size_of_unit(const PagedBytes &section, uint64_t offset) const;

    PagedBytes info, abbrev, aranges, line, line_str, str, str_offsets, addr, ranges, rnglists;
    bool is_big_endian;
    std::string path;
    std::string folder;               // empty, or with a slash at the end
    std::unique_ptr<Sections> shared; // what dwz moved to a file for a whole package
};

} // namespace ksr::dwarf
