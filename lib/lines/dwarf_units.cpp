// SPDX-License-Identifier: MIT
#include "lines/dwarf_units.hpp"

#include "lines/dwarf/line_program.hpp"
#include "lines/source_paths.hpp"

#include <algorithm>
#include <queue>

namespace ksr {
namespace {

using dwarf::Entry;
using dwarf::Field;

// With CONFIG_DEBUG_INFO_SPLIT the functions are in a .dwo file.
struct SplitUnit {
    std::unique_ptr<dwarf::Sections> sections;
    std::optional<dwarf::Unit> unit; // nothing if it was not found

    explicit SplitUnit(const dwarf::Unit &skeleton) {
        const std::string name(skeleton.text(skeleton.root().find(Field::dwo_name)));
        const std::string built_in(skeleton.text(skeleton.root().find(Field::comp_dir)));
        const std::string &beside = skeleton.sections().folder;
        for (const std::string &folder :
             {beside, (built_in.starts_with('/') ? "" : beside) + built_in + '/'}) {
            sections = dwarf::Sections::open(name.starts_with('/') ? name : folder + name);
            for (uint64_t at = 0; sections && at < sections->info.size(); at += unit->size())
                if (unit.emplace(*sections, at, dwarf::Unit::Extent::whole, &skeleton).split_id() ==
                    skeleton.split_id())
                    return;
            unit.reset();
        }
    }
};

class UnitReader {
public:
    UnitReader(const SymbolMap &symbols, dwarf::FunctionNames &names, LineTableBuilder &table)
        : symbols_(symbols), function_names_(names), table_(table) {}

    bool read(dwarf::Sections &sections, const CodeUnit &code) {
        const dwarf::Unit unit(sections, code.offset);
        wanted_ = {code.ranges.front().start, code.ranges.back().end};
        read_lines(unit);
        bool is_whole = true;
        if (unit.root().find(Field::dwo_name)) {
            const SplitUnit split(unit);
            if ((is_whole = split.unit.has_value()))
                read_scopes(*split.unit);
            // The next .dwo file may come to lie where this one did.
            function_names_ = {};
        } else {
            read_scopes(unit);
        }
        std::ranges::sort(spans_, {}, [](const Span &span) { return span.range.start; });
        for (const AddressRange &range : code.ranges)
            add_rows(range);
        return is_whole;
    }

private:
    using Line = dwarf::LineProgram::Row;
    static constexpr Line no_line{0, dwarf::LineProgram::no_file, 0};
    struct Span {
        AddressRange range;
        uint32_t scope;
        // A scope is numbered after the scopes around it, so the greatest is the innermost.
        bool operator<(const Span &other) const { return scope < other.scope; }
    };

    void read_lines(const dwarf::Unit &unit) {
        dwarf::LineProgram program(unit, wanted_);
        file_names_ = std::move(program.files);
        file_numbers_.resize(file_names_.size());
        paths_ = SourcePaths(unit.text(unit.root().find(Field::comp_dir)), file_names_);

        std::ranges::stable_sort(program.sequences, {},
                                 [](const auto &rows) { return rows.front().address; });
        for (const dwarf::LineProgram::Sequence &rows : program.sequences) {
            if (rows.size() < 2 || !symbols_.is_code(rows.front().address))
                continue;
            while (!lines_.empty() && lines_.back().address >= rows.front().address)
                lines_.pop_back();
            lines_.insert(lines_.end(), rows.begin(), rows.end());
        }
    }

    // Most files of a unit only declare types, so each is added when it is first used.
    uint32_t file_number(uint64_t index) {
        if (index >= file_names_.size())
            return 0;
        if (file_numbers_[index] == 0 && !file_names_[index].empty()) {
            const std::string path = paths_.full_path(file_names_[index]);
            file_numbers_[index] = table_.add_file(path, paths_.tree_offset(path));
        }
        return file_numbers_[index];
    }

    uint32_t function_name(const dwarf::Unit &unit, const Entry &entry) {
        const auto look_up = [&] {
            return table_.add_string(function_names_.name_of(unit, entry, !is_c_));
        };
        const dwarf::Value *origin = entry.find(Field::abstract_origin);
        if (!origin || entry.find(Field::linkage_name))
            return look_up();
        const auto [known, is_new] =
            names_.try_emplace(origin->number << 8 | (origin->form & 0xff));
        if (is_new)
            known->second = look_up();
        return known->second;
    }

    // Zero for a function that has no code here.
    uint32_t read_scope(const dwarf::Unit &unit, const Entry &entry, uint32_t caller) {
        unit.list_ranges(entry, ranges_);
        const auto is_wanted = [&](const AddressRange &range) {
            // Code that the linker discarded is left at or near address zero.
            return range.start < wanted_.end && wanted_.start < range.end &&
                   symbols_.is_code(range.start);
        };
        if (entry.tag == DW_TAG_subprogram ? std::ranges::none_of(ranges_, is_wanted)
                                           : ranges_.empty() && !entry.has_children)
            return 0;
        LineTable::Scope added{function_name(unit, entry), caller, 0, 0};
        if (caller) {
            added.call_file = file_number(entry.number(Field::call_file, UINT64_MAX));
            added.call_line = entry.number(Field::call_line);
        }
        const uint32_t scope = table_.add_scope(added);
        for (const AddressRange &range : ranges_)
            spans_.push_back({range, scope});
        return scope;
    }

    // The scope of the entry's children. Nothing if no code can be among them.
    std::optional<uint32_t> enter(const dwarf::Unit &unit, const Entry &entry, uint32_t scope) {
        switch (entry.tag) {
        case DW_TAG_subprogram:
            if (const uint32_t function = read_scope(unit, entry, 0); function || !is_c_)
                return function;
            return std::nullopt;
        case DW_TAG_inlined_subroutine:
            return scope ? read_scope(unit, entry, scope) : 0;
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
            return is_c_ ? std::nullopt : std::optional(scope);
        case DW_TAG_lexical_block:
        case DW_TAG_namespace:
            return scope;
        default:
            return std::nullopt;
        }
    }

    void read_scopes(const dwarf::Unit &unit) {
        const uint64_t language = unit.root().number(Field::language);
        is_c_ = language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
        constexpr size_t depth_limit = 512;
        std::vector<std::optional<uint32_t>> parents{0};
        Entry entry{};
        for (dwarf::Cursor cursor = unit.children_of_root(); !parents.empty();) {
            if (is_c_)
                unit.skip_declarations(cursor);
            if (cursor.left() == 0)
                break;
            unit.read(cursor, entry);
            if (entry.tag == 0) {
                parents.pop_back();
                continue;
            }
            const auto scope = parents.back() ? enter(unit, entry, *parents.back()) : std::nullopt;
            if (!entry.has_children)
                continue;
            const dwarf::Value *sibling = scope ? nullptr : entry.find(Field::sibling);
            if (sibling && sibling->form != DW_FORM_ref_addr)
                cursor.skip(sibling->number - unit.offset_of(cursor));
            else if (parents.size() < depth_limit)
                parents.push_back(scope);
            else
                throw dwarf::Damaged();
        }
    }

    // Assembly code, and functions that the compiler merged, are named by the symbol table alone.
    Span span_of_symbol(uint64_t address) {
        if (address >= symbol_span_.range.end) {
            const SymbolMap::Symbol *symbol = symbols_.symbol_at(address);
            if (!symbol)
                return {{address, UINT64_MAX}, 0};
            symbol_span_ = {{symbol->address, symbol->address + symbol->extent},
                            table_.add_scope({table_.add_string(symbols_.name_of(*symbol))})};
        }
        return symbol_span_;
    }

    // Starts a row wherever the line or the innermost scope changes. Ranges come in rising order.
    void add_rows(const AddressRange &range) {
        for (uint64_t at = range.start; at < range.end;) {
            while (next_line_ < lines_.size() && lines_[next_line_].address <= at)
                ++next_line_;
            while (next_span_ < spans_.size() && spans_[next_span_].range.start <= at)
                open_spans_.push(spans_[next_span_++]);
            while (!open_spans_.empty() && open_spans_.top().range.end <= at)
                open_spans_.pop();

            const Line line = next_line_ ? lines_[next_line_ - 1] : no_line;
            const Span span = open_spans_.empty() ? span_of_symbol(at) : open_spans_.top();
            table_.add_row(at, {span.scope, file_number(line.file), line.line});
            at =
                std::min({range.end, span.range.end,
                          next_line_ < lines_.size() ? lines_[next_line_].address : range.end,
                          next_span_ < spans_.size() ? spans_[next_span_].range.start : range.end});
        }
        table_.end_run(range.end);
    }

    const SymbolMap &symbols_;
    dwarf::FunctionNames &function_names_;
    LineTableBuilder &table_;
    AddressRange wanted_{};
    bool is_c_ = false;
    SourcePaths paths_{"", {}};
    std::vector<std::string> file_names_;
    std::vector<uint32_t> file_numbers_;
    std::unordered_map<uint64_t, uint32_t> names_; // by the reference to the abstract function
    std::vector<AddressRange> ranges_;
    std::vector<Line> lines_;
    std::vector<Span> spans_;
    size_t next_line_ = 0;
    size_t next_span_ = 0;
    std::priority_queue<Span> open_spans_;
    Span symbol_span_{};
};

} // namespace

bool read_unit(dwarf::Sections &sections, const CodeUnit &unit, const SymbolMap &symbols,
               dwarf::FunctionNames &names, LineTableBuilder &table) {
    names.trim();
    try {
        return UnitReader(symbols, names, table).read(sections, unit);
    } catch (const dwarf::Damaged &) {
        names = {};
        return false;
    } catch (const FileChanged &change) {
        if (!std::string_view(change.path()).ends_with(".dwo"))
            throw;
        names = {};
        return false;
    }
}

} // namespace ksr
