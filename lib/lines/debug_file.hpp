// SPDX-License-Identifier: MIT
#pragma once

#include "lines/dwarf/dwarf_file.hpp"
#include "lines/symbol_packer.hpp"

namespace ksr {

// An ELF file, unpacked if it was compressed. Opening it reads only its headers.
class DebugFile {
public:
    explicit DebugFile(const std::string &path);

    const std::string &path() const { return elf_.file().path(); }
    // In hex. Each of these is empty if the file does not say.
    std::string build_id() const { return elf_.build_id(); }
    std::string release() const;
    ElfFile::DebugLink debug_link() const { return elf_.debug_link(); }
    // Of .debug_info, as the file stores it.
    uint64_t dwarf_size() const;
    bool has_dwarf() const { return dwarf_size() != 0; }
    bool has_symtab() const { return elf_.has_symtab(); }
    bool is_module() const { return elf_.is_module(); }
    bool has_changed() const;

    // No result needs this object. A module's sections are given addresses for all.
    std::string pack_symbols() const;
    // A SymbolMap that takes far less time: it has all but the symbols.
    std::string pack_layout() const;
    // One with only those at the address and shortly before it. Not for a module.
    std::string pack_symbols_before(uint64_t address) const;
    std::unique_ptr<dwarf::DwarfFile> open_dwarf(const dwarf::Download &download) const {
        return std::make_unique<dwarf::DwarfFile>(elf_, module_addresses_, download);
    }

private:
    std::string pack(SymbolPacker packer,
                     std::optional<std::pair<uint64_t, uint64_t>> values) const;

    ElfFile elf_;
    std::vector<uint64_t> module_addresses_; // by section
    mutable std::optional<std::string> release_;
    mutable std::optional<std::vector<uint64_t>> text_start_; // empty without _stext
};

} // namespace ksr
