// SPDX-License-Identifier: MIT
#pragma once

#include "lines/debug_file.hpp"
#include "lines/notices.hpp"

namespace ksr {

// The symbols and lines of a kernel or module. They come from its index if that is in the cache.
// Otherwise each compilation unit is read when an address in it is asked for. Anything here may
// throw FileChanged, after which only what it has returned already is still good.
class DebugImage {
public:
    // Null if there is none.
    static std::unique_ptr<DebugImage> from_index(const std::string &build_id,
                                                  const std::string &label);
    // If the DWARF cannot be opened it throws, unless the symbols alone will do.
    static std::unique_ptr<DebugImage> from_file(std::unique_ptr<DebugFile> file,
                                                 const Notices &notices,
                                                 const dwarf::Download &download = {},
                                                 bool needs_dwarf = true);

    // For messages: the file's path, or else the name of the kernel or module.
    const std::string &label() const { return label_; }
    const std::string &build_id() const { return build_id_; }
    // Whether it reads the file at this path as it goes.
    bool reads(const std::string &path) const;

    // Sorting a kernel's symbols takes longer than reading the units of a short trace. What only
    // asks for sections, the start of the text or the release should use layout().
    const SymbolMap &symbols();
    // The same for a caller who will read them all.
    const SymbolMap &all_symbols() {
        symbols();
        symbols_->bytes.load_all();
        return symbols_->map;
    }
    const SymbolMap &layout() const { return (symbols_ ? symbols_ : layout_)->map; }
    // Of the symbol that covers the address, or null.
    const char *name_at(uint64_t address);
    // The innermost frame for each address, or null.
    void find(std::span<const uint64_t> addresses, const ksymres_frame **frames);

    // Reads every unit, on all cores, and saves the result. Only the first call does any work.
    LineTable &build_index();

private:
    struct Table {
        explicit Table(PagedBytes packed) : bytes(std::move(packed)), lines({bytes}) {}
        PagedBytes bytes;
        LineTable lines;
    };
    struct Symbols {
        explicit Symbols(PagedBytes packed) : bytes(std::move(packed)), map({bytes}) {}
        explicit Symbols(std::string packed)
            : Symbols(PagedBytes(Bytes::from(std::move(packed)))) {}
        PagedBytes bytes;
        SymbolMap map;
    };
    struct UnitTables {
        std::unordered_map<uint64_t, std::unique_ptr<Table>> single; // by address
        std::unique_ptr<Table> whole;
    };
    struct CodeUnit {
        uint64_t offset;
        std::vector<dwarf::AddressRange> ranges; // rising; no two units overlap
    };

    DebugImage(std::string label, std::string build_id);
    const SymbolMap &symbols_at(uint64_t address);
    void list_ranges(bool is_thorough);
    const ksymres_frame *find_in_unit(uint64_t address);
    std::unique_ptr<Table> read_address(uint64_t unit, uint64_t address);
    std::unique_ptr<Table> read_table(const CodeUnit &unit, const SymbolMap &symbols);
    void read_all_units(const Notices &progress);
    void note_failure(const std::string &reason);
    // Empty, or why the unit has no lines.
    std::string read_unit(const CodeUnit &unit, const SymbolMap &symbols, LineTableBuilder &table);

    std::string label_;
    std::string build_id_;
    // An index is a packed SymbolMap and then a packed LineTable. Without one, this is the first.
    std::unique_ptr<Symbols> symbols_;
    std::optional<LineTable> index_;
    bool is_saved_ = false;

    // Only for one that was not in the cache.
    Notices notices_;
    std::unique_ptr<DebugFile> file_; // until all of its symbols are read
    std::unique_ptr<Symbols> layout_;
    std::map<uint64_t, std::unique_ptr<Symbols>> symbols_before_; // by address
    PagedBytes all_lines_;
    std::unique_ptr<dwarf::DwarfFile> dwarf_;
    std::vector<CodeUnit> units_;          // those that have code, in file order
    std::vector<dwarf::UnitRange> ranges_; // rising
    bool has_all_ranges_ = true;
    std::unordered_map<uint64_t, UnitTables> unit_tables_; // by offset
    bool has_failed_ = false;
    bool has_symtab_ = false;
};

} // namespace ksr
