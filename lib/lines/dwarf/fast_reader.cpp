// SPDX-License-Identifier: MIT
#include "lines/dwarf/unit.hpp"

#include <algorithm>

namespace ksr::dwarf {
namespace {

class ScopeReader {
public:
    ScopeReader(const Unit &unit, UnitRows &rows)
        : unit_(unit), rows_(rows), is_c_(is_c(unit.root().number(Field::language))) {}

    void read() {
        std::vector<std::optional<uint32_t>> parents{0};
        Entry entry{};
        for (BinaryCursor cursor = unit_.children_of_root(); !parents.empty();) {
            if (is_c_)
                unit_.skip_declarations(cursor);
            if (cursor.at_end())
                break;
            unit_.read(cursor, entry);
            if (entry.tag == 0) {
                parents.pop_back();
                continue;
            }
            const auto scope = parents.back() ? enter(entry, *parents.back()) : std::nullopt;
            if (!entry.has_children)
                continue;
            if (!scope && entry.find(Field::sibling))
                cursor.skip(entry.number(Field::sibling) - unit_.offset_of(cursor));
            else if (parents.size() < deepest_entry)
                parents.push_back(scope);
            else
                throw Declined("entries that are nested so deep");
        }
    }

private:
    std::string_view name_of(Entry entry) const {
        std::string_view name;
        for (int step = 0; step < longest_chain; ++step) {
            if (!is_c_ && entry.find(Field::linkage_name))
                return unit_.text(entry.find(Field::linkage_name));
            if (name.empty())
                name = unit_.text(entry.find(Field::name));
            if (!entry.find(Field::origin) || (is_c_ && !name.empty()))
                break;
            BinaryCursor cursor = unit_.at(entry.number(Field::origin));
            unit_.read(cursor, entry);
        }
        return name;
    }

    uint32_t add_name(const Entry &entry) {
        if (!entry.find(Field::origin) || entry.find(Field::linkage_name))
            return rows_.add_name(name_of(entry));
        const auto [known, is_new] = names_.try_emplace(entry.number(Field::origin));
        return is_new ? known->second = rows_.add_name(name_of(entry)) : known->second;
    }

    // The scope of the entry's children. Nothing if no code can be among them.
    std::optional<uint32_t> enter(const Entry &entry, uint32_t scope) {
        if (entry.tag == DW_TAG_subprogram) {
            unit_.list_ranges(entry, code_);
            if (rows_.wants_function(code_))
                return rows_.add_scope(add_name(entry), 0, UINT64_MAX, 0, code_);
            return is_c_ ? std::nullopt : std::optional(0);
        }
        if (entry.tag != DW_TAG_inlined_subroutine)
            return may_hold_code(entry.tag, is_c_) ? std::optional(scope) : std::nullopt;
        if (scope)
            unit_.list_ranges(entry, code_);
        if (!scope || (code_.empty() && !entry.has_children))
            return 0;
        return rows_.add_scope(add_name(entry), scope, entry.number(Field::call_file, UINT64_MAX),
                               entry.number(Field::call_line), code_);
    }

    const Unit &unit_;
    UnitRows &rows_;
    bool is_c_;
    std::unordered_map<uint64_t, uint32_t> names_; // by the offset of the abstract function
    std::vector<AddressRange> code_;
};

} // namespace

std::vector<UnitRange> list_unit_ranges(Sections &sections, bool is_thorough) {
    std::vector<UnitRange> ranges;
    std::vector<uint64_t> listed;
    const Bytes aranges = sections.aranges.copy(0, sections.aranges.size());
    for (BinaryCursor all = sections.cursor(aranges.view); !all.at_end();) {
        BinaryCursor set = all.take(all.fixed(4));
        const uint64_t version = set.fixed(2), unit = listed.emplace_back(set.fixed(4));
        const size_t word = set.byte();
        if (version != 2 || (word != 4 && word != 8) || set.take(5).byte() != 0)
            throw Declined("a form of .debug_aranges");
        while (!set.at_end()) {
            const uint64_t address = set.fixed(word);
            if (const uint64_t length = set.fixed(word))
                ranges.push_back({{address, address + length}, unit});
        }
    }
    // Clang and rustc write no .debug_aranges. Asking each unit is slower.
    std::ranges::sort(listed);
    std::vector<AddressRange> own;
    for (uint64_t at = 0; is_thorough && at < sections.info.size();
         at += sections.size_of_unit(sections.info, at)) {
        if (std::ranges::binary_search(listed, at))
            continue;
        const Unit unit(sections, at, Unit::Extent::root_only);
        unit.list_ranges(unit.root(), own);
        for (const AddressRange &range : own)
            ranges.push_back({range, at});
    }
    return ranges;
}

void read_ordinary_unit(Sections &sections, uint64_t offset, UnitRows rows) {
    const Unit unit(sections, offset);
    read_line_program(unit, rows);
    ScopeReader(unit, rows).read();
    rows.finish();
}

} // namespace ksr::dwarf
