// SPDX-License-Identifier: MIT
#include "lines/dwarf/unit_rows.hpp"

#include <algorithm>

namespace ksr::dwarf {

bool UnitRows::wants_function(std::span<const AddressRange> code) const {
    return std::ranges::any_of(code, [&](const AddressRange &range) {
        return range.start < wanted().end && wanted().start < range.end && is_code(range.start);
    });
}

void UnitRows::set_lines(std::string_view build_folder, std::vector<std::string> files,
                         std::vector<Line> lines) {
    file_names_ = std::move(files);
    file_numbers_.resize(file_names_.size());
    paths_ = SourcePaths(build_folder, file_names_);
    lines_ = std::move(lines);
}

// Most files of a unit only declare types, so each is added when it is first used.
uint32_t UnitRows::file_number(uint64_t index) {
    if (index >= file_names_.size())
        return 0;
    if (file_numbers_[index] == 0 && !file_names_[index].empty()) {
        const std::string path = paths_.full_path(file_names_[index]);
        file_numbers_[index] = table_.add_file(path, paths_.tree_offset(path));
    }
    return file_numbers_[index];
}

uint32_t UnitRows::add_scope(uint32_t name, uint32_t caller, uint64_t call_file, uint32_t call_line,
                             std::span<const AddressRange> code) {
    const uint32_t scope = table_.add_scope({name, caller, file_number(call_file), call_line});
    for (const AddressRange &range : code)
        spans_.push_back({range, scope});
    return scope;
}

// Assembly code, and functions that the compiler merged, are named by the symbol table alone.
UnitRows::Span UnitRows::span_of_symbol(uint64_t address) {
    if (address >= symbol_span_.range.end) {
        const SymbolMap::Symbol *symbol = symbols_.symbol_at(address);
        if (!symbol)
            return {{address, UINT64_MAX}, 0};
        symbol_span_ = {{symbol->address, symbol->address + symbol->extent},
                        table_.add_scope({add_name(symbols_.name_of(*symbol))})};
    }
    return symbol_span_;
}

// Starts a row wherever the line or the innermost scope changes.
void UnitRows::finish() {
    std::ranges::sort(spans_, {}, [](const Span &span) { return span.range.start; });
    auto next_line = lines_.begin();
    auto next_span = spans_.begin();
    Line line{0, Line::no_file, 0};
    std::priority_queue<Span> open;
    for (const AddressRange &range : ranges_) {
        for (uint64_t at = range.start; at < range.end;) {
            while (next_line != lines_.end() && next_line->address <= at)
                line = *next_line++;
            while (next_span != spans_.end() && next_span->range.start <= at)
                open.push(*next_span++);
            while (!open.empty() && open.top().range.end <= at)
                open.pop();
            const Span span = open.empty() ? span_of_symbol(at) : open.top();
            table_.add_row(at, {span.scope, file_number(line.file), line.line});
            at = std::min({range.end, span.range.end,
                           next_line != lines_.end() ? next_line->address : range.end,
                           next_span != spans_.end() ? next_span->range.start : range.end});
        }
        table_.end_run(range.end);
    }
}

} // namespace ksr::dwarf
