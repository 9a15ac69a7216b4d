// SPDX-License-Identifier: MIT
#pragma once

#include "lines/dwarf/dwarf_file.hpp"
#include "lines/elfutils.hpp"

namespace ksr::dwarf {

// The reader of record. libdw is given copies of all files, since it would map them, and a mapped
// file that is rewritten raises SIGBUS.
class LibdwReader {
public:
    LibdwReader(const Content &content, std::span<const uint64_t> addresses,
                const Download &download);

    std::vector<UnitRange> list_ranges();
    void read_unit(uint64_t offset, UnitRows rows);

private:
    struct Copy {
        Bytes bytes;
        std::shared_ptr<void> owner; // of the Elf, or of the Dwfl that holds both
        std::shared_ptr<Dwarf> dwarf;
    };
    Copy open(const ElfFile &file, std::span<const uint64_t> addresses) const;
    Dwarf_Die open_split_unit(Dwarf_Die &skeleton);
    std::vector<AddressRange> ranges_of(Dwarf_Die &entry) const;
    void read_lines(Dwarf_Die &unit, UnitRows &rows) const;
    std::string_view name_of(Dwarf_Die entry, bool is_c) const;
    void read_scopes(Dwarf_Die &parent, uint32_t scope, bool is_c, size_t depth,
                     UnitRows &rows) const;
    const char *text(Dwarf_Die &entry, unsigned attribute) const;
    uint64_t number(Dwarf_Die &entry, unsigned attribute, uint64_t absent) const;
    void require(bool holds) const;

    const Libdw &dw_ = loaded<Libdw>();
    const Libelf &elf_ = loaded<Libelf>();
    std::string path_;
    std::string strings_; // .debug_str, with room after its end
    Copy companion_;      // what dwz moved to a file for a whole package
    Copy file_;
};

} // namespace ksr::dwarf
