// SPDX-License-Identifier: MIT
#pragma once

#include "core/symbol_table.hpp"
#include "lines/flat.hpp"

#include <ksymres/ksymres.h>
#include <span>
#include <vector>

namespace ksr {

// The sections and symbols of a debug file, at the addresses that its DWARF uses. It turns a
// position in a running kernel into a position in the file.
class SymbolMap {
public:
    struct Section {
        uint64_t address;
        uint64_t size;
        uint64_t file_address; // zero throughout a module
        uint64_t alignment;
        uint32_t name;
        uint32_t is_code;
    };
    struct Symbol {
        uint64_t address;
        uint32_t name;
        uint32_t section;
        uint32_t elf_size;
        uint32_t extent; // to the next symbol, or to the end of the section
    };

    explicit SymbolMap(FlatReader reader);
    uint64_t packed_size() const { return packed_size_; }
    // Empty if the file does not say.
    std::string release() const { return {release_.begin(), release_.end()}; }

    bool has_code() const;
    bool is_code(uint64_t address) const;
    const Symbol *symbol_at(uint64_t address) const;
    std::span<const Symbol> starting_in(uint64_t address, uint64_t size) const;
    const char *name_of(const Symbol &symbol) const { return text(symbol.name); }
    const Section *section_named(std::string_view name) const;

    // As addr2line reads an address: in a module, it belongs to the first section that is long
    // enough.
    std::optional<uint64_t> from_file_address(uint64_t address) const;

    // Where a located core symbol's address is, if it is known that this file is its kernel.
    std::optional<uint64_t> from_core_offset(const ksymres_symbol &symbol) const;

    // The same for an offset from the start of a module's text.
    std::optional<uint64_t> from_module_offset(uint64_t offset) const;

    // The start of each function that the symbol can be. Empty if none fits; `namesake` is then
    // one that has the name, if any has.
    struct Matches {
        std::vector<uint64_t> starts;
        const Symbol *namesake = nullptr;
    };
    void match(const ksymres_symbol &symbol, Matches &matches) const;

    // Whether the table has functions, and each is here, at the same place in its section.
    bool agrees_with(const SymbolTable &table) const;

private:
    enum class Fit { none, possible, size, page_offset, position };
    template <class Visit>
    void for_each_named(std::string_view name, Visit visit) const;
    Fit fit(const Symbol &candidate, const ksymres_symbol &symbol) const;
    Fit fit_by_size(const Symbol &candidate, const ksymres_symbol &symbol) const;
    std::optional<uint64_t> section_offset(const Section &wanted, uint8_t region) const;
    std::optional<uint64_t> module_offset(const Symbol &symbol, uint8_t region) const;
    const Section &section_of(const Symbol &symbol) const { return sections_[symbol.section]; }
    const char *text(uint32_t offset) const { return strings_.text(offset); }

    std::span<const Section> sections_;
    std::span<const uint64_t> text_start_; // empty without _stext
    std::span<const char> release_;
    FlatArray<uint32_t> entries_; // of the table of names, which name_hash.hpp describes
    FlatArray<Symbol> symbols_;
    FlatArray<uint32_t> bucket_starts_; // in entries_
    FlatArray<char> strings_;
    uint64_t packed_size_;
};

} // namespace ksr
