// SPDX-License-Identifier: MIT
#pragma once

#include "lines/line_table_builder.hpp"
#include "lines/source_paths.hpp"
#include "lines/symbol_map.hpp"

#include <dwarf.h>
#include <queue>

namespace ksr::dwarf {

struct AddressRange {
    uint64_t start;
    uint64_t end;
};
struct UnitRange {
    AddressRange range;
    uint64_t unit; // its offset in .debug_info
};

// A row of a line program. It holds up to the next row's address.
struct Line {
    static constexpr uint32_t no_file = UINT32_MAX; // at the end of a sequence
    uint64_t address;
    uint32_t file;
    uint32_t line;
};

// Limits for damaged files: of nested entries, and of references that lead to a function's name.
constexpr size_t deepest_entry = 512;
constexpr int longest_chain = 16;

// C has no linkage names, and no code inside types.
inline bool is_c(uint64_t language) {
    return language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
}
// Whether an entry that is no function can have one below it.
inline bool may_hold_code(unsigned tag, bool is_c) {
    return tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
           (!is_c && (tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
                      tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type));
}

// Merges the lines and the functions of one unit, from either reader, into rows of a table.
class UnitRows {
public:
    // The ranges rise. Only functions with code in them are read, so narrow ones save time.
    UnitRows(std::span<const AddressRange> ranges, const SymbolMap &symbols,
             LineTableBuilder &table)
        : ranges_(ranges), symbols_(symbols), table_(table) {}

    AddressRange wanted() const { return {ranges_.front().start, ranges_.back().end}; }
    // Code that the linker discarded is left at or near address zero.
    bool is_code(uint64_t address) const { return symbols_.is_code(address); }
    bool wants_function(std::span<const AddressRange> code) const;

    void set_lines(std::string_view build_folder, std::vector<std::string> files,
                   std::vector<Line> lines);
    uint32_t add_name(std::string_view name) { return table_.add_string(name); }
    // A function, with zero as its caller, or an inlined call. Callers come first.
    uint32_t add_scope(uint32_t name, uint32_t caller, uint64_t call_file, uint32_t call_line,
                       std::span<const AddressRange> code);
    // The table gains no row before this, so a reader may give up halfway.
    void finish();

private:
    struct Span {
        AddressRange range;
        uint32_t scope;
        // A scope is numbered after the scopes around it, so the greatest is the innermost.
        bool operator<(const Span &other) const { return scope < other.scope; }
    };
    uint32_t file_number(uint64_t index);
    Span span_of_symbol(uint64_t address);

    std::span<const AddressRange> ranges_;
    const SymbolMap &symbols_;
    LineTableBuilder &table_;
    SourcePaths paths_{"", {}};
    std::vector<std::string> file_names_;
    std::vector<uint32_t> file_numbers_;
    std::vector<Line> lines_;
    std::vector<Span> spans_;
    Span symbol_span_{};
};

} // namespace ksr::dwarf
