// SPDX-License-Identifier: MIT
#include "lines/symbol_map.hpp"

#include "core/kallsyms_order.hpp"
#include "lines/name_hash.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace ksr {

SymbolMap::SymbolMap(FlatReader reader)
    : sections_(FlatArray<Section>(reader).all()), text_start_(FlatArray<uint64_t>(reader).all()),
      release_(FlatArray<char>(reader).all()), entries_(reader), symbols_(reader),
      bucket_starts_(reader), strings_(reader), packed_size_(reader.offset) {}

bool SymbolMap::has_code() const {
    return std::ranges::any_of(
        sections_, [](const Section &section) { return section.is_code && section.size != 0; });
}

bool SymbolMap::is_code(uint64_t address) const {
    return std::any_of(sections_.begin(), sections_.end(), [&](const Section &section) {
        return section.is_code && address - section.address < section.size;
    });
}

const SymbolMap::Symbol *SymbolMap::symbol_at(uint64_t address) const {
    // This reads only the pages on its way.
    size_t after = 0;
    for (size_t high = symbols_.size(); after < high;) {
        if (const size_t middle = std::midpoint(after, high); symbols_[middle].address <= address)
            after = middle + 1;
        else
            high = middle;
    }
    const Symbol *first = nullptr;
    for (size_t i = after; i-- > 0 && symbols_[i].address == symbols_[after - 1].address;)
        if (const Symbol &alias = symbols_[i]; address - alias.address < alias.extent)
            first = &alias;
    return first;
}

std::span<const SymbolMap::Symbol> SymbolMap::starting_in(uint64_t address, uint64_t size) const {
    const std::span<const Symbol> all = symbols_.all();
    return {std::ranges::lower_bound(all, address, {}, &Symbol::address),
            std::ranges::lower_bound(all, std::max(address, address + size), {}, &Symbol::address)};
}

const SymbolMap::Section *SymbolMap::section_named(std::string_view name) const {
    for (const Section &section : sections_)
        if (text(section.name) == name)
            return &section;
    return nullptr;
}

std::optional<uint64_t> SymbolMap::from_file_address(uint64_t address) const {
    for (const Section &section : sections_)
        if (section.is_code && address - section.file_address < section.size)
            return address - section.file_address + section.address;
    return std::nullopt;
}

std::optional<uint64_t> SymbolMap::from_core_offset(const ksymres_symbol &symbol) const {
    if (symbol.module || symbol.region != KSYMRES_REGION_TEXT || text_start_.empty())
        return std::nullopt;
    return text_start_[0] + symbol.image_offset;
}

// The loader puts a module's code sections end to end in file order, with .init* apart. Some
// architectures add sections of their own, so a name, where there is one, comes first.
std::optional<uint64_t> SymbolMap::section_offset(const Section &wanted, uint8_t region) const {
    if (region != KSYMRES_REGION_TEXT && region != KSYMRES_REGION_INIT_TEXT)
        return std::nullopt;
    uint64_t offset = 0;
    for (const Section &section : sections_) {
        const bool is_init = std::string_view(text(section.name)).starts_with(".init");
        if (!section.is_code || is_init != (region == KSYMRES_REGION_INIT_TEXT))
            continue;
        offset += -offset % std::max<uint64_t>(section.alignment, 1);
        if (&section == &wanted)
            return offset;
        offset += section.size;
    }
    return std::nullopt;
}

std::optional<uint64_t> SymbolMap::module_offset(const Symbol &symbol, uint8_t region) const {
    const std::optional<uint64_t> start = section_offset(section_of(symbol), region);
    return start ? std::optional(*start + symbol.address - section_of(symbol).address) : start;
}

std::optional<uint64_t> SymbolMap::from_module_offset(uint64_t offset) const {
    for (const Section &section : sections_)
        if (const auto start =
                section.is_code ? section_offset(section, KSYMRES_REGION_TEXT) : std::nullopt;
            start && offset - *start < section.size)
            return section.address + offset - *start;
    return std::nullopt;
}

SymbolMap::Fit SymbolMap::fit_by_size(const Symbol &candidate, const ksymres_symbol &symbol) const {
    const Section &section = sections_[candidate.section];
    // The kernel's sizes for data cannot be checked, and data has no lines to get wrong.
    if (!section.is_code)
        return Fit::possible;
    if (symbol.flags & KSYMRES_SYMBOL_NO_SIZE)
        return symbol.offset < std::max(candidate.extent, candidate.elf_size) ? Fit::possible
                                                                              : Fit::none;
    if (symbol.offset >= symbol.size)
        return Fit::none;
    if (symbol.size == candidate.extent)
        return Fit::size;
    // What follows the last symbol of a section is the loader's choice.
    const bool is_last = candidate.address + candidate.extent >= section.address + section.size;
    const bool fits =
        is_last ? symbol.size >= candidate.elf_size : symbol.size == candidate.elf_size;
    return fits ? Fit::possible : Fit::none;
}

SymbolMap::Fit SymbolMap::fit(const Symbol &candidate, const ksymres_symbol &symbol) const {
    const Fit by_size = fit_by_size(candidate, symbol);
    if (by_size == Fit::none)
        return by_size;
    if (symbol.module
            ? module_offset(candidate, symbol.region) == symbol.image_offset - symbol.offset
            : from_core_offset(symbol) == candidate.address + symbol.offset)
        return Fit::position;
    if (from_core_offset(symbol) && section_of(candidate).is_code)
        return Fit::none;

    // KASLR and the module loader move code by whole pages.
    constexpr uint64_t page_size = 4096;
    const std::optional<uint64_t> start =
        symbol.module ? module_offset(candidate, KSYMRES_REGION_TEXT) : candidate.address;
    const bool is_aligned =
        symbol.address && start && (symbol.address - symbol.offset - *start) % page_size == 0;
    if (is_aligned)
        return Fit::page_offset;
    // With no size to go by, a core address that no slide explains is the sign of another build.
    const bool contradicts = !symbol.module && symbol.address && section_of(candidate).is_code &&
                             (symbol.flags & KSYMRES_SYMBOL_NO_SIZE);
    return contradicts ? Fit::none : by_size;
}

template <class Visit>
void SymbolMap::for_each_named(std::string_view wanted, Visit visit) const {
    const NameHash hash(wanted);
    const std::span<const uint32_t> bounds =
        bucket_starts_.slice(hash.bucket(bucket_starts_.size() - 1), 2);
    for (const uint32_t entry : entries_.slice(bounds[0], bounds[1] - bounds[0])) {
        if ((entry & ~NameHash::index_mask) != hash.tag())
            continue;
        const Symbol &candidate = symbols_[entry & NameHash::index_mask];
        if (const std::string_view name = text(candidate.name);
            name == wanted || without_suffix(name) == wanted)
            visit(candidate);
    }
}

void SymbolMap::match(const ksymres_symbol &symbol, Matches &matches) const {
    matches.starts.clear();
    matches.namesake = nullptr;
    Fit best = Fit::possible;
    for_each_named(symbol.name, [&](const Symbol &candidate) {
        matches.namesake = &candidate;
        const Fit found = fit(candidate, symbol);
        if (found > best)
            matches.starts.clear();
        if (found >= best) {
            best = found;
            matches.starts.push_back(candidate.address);
        }
    });
}

bool SymbolMap::agrees_with(const SymbolTable &table) const {
    constexpr size_t may_be_cut = 127;             // KSYM_NAME_LEN, before Linux 6.1
    std::unordered_map<uint32_t, uint64_t> slides; // by section
    // Unique names tell how far each section has moved, so namesakes wait for a second pass.
    std::vector<Row> rows, namesakes;
    for (size_t i = 0; i < table.size(); ++i)
        if (const Row row = table.row(i); is_text_type(row.type) && row.type != 'w' &&
                                          row.name.size() < may_be_cut &&
                                          !is_unlisted_name(row.name))
            rows.push_back(row);
    const auto fits = [&](const Row &row, bool may_wait) {
        size_t count = 0;
        const Symbol *unplaced = nullptr;
        bool is_in_place = false;
        for_each_named(row.name, [&](const Symbol &symbol) {
            ++count;
            if (const auto slide = slides.find(symbol.section); slide == slides.end())
                unplaced = &symbol;
            else
                is_in_place |= symbol.address + slide->second == row.address;
        });
        if (count == 1 && unplaced)
            slides[unplaced->section] = row.address - unplaced->address;
        else if (unplaced && may_wait)
            namesakes.push_back(row);
        return is_in_place || unplaced;
    };
    return !rows.empty() && std::ranges::all_of(rows, [&](auto &row) { return fits(row, true); }) &&
           std::ranges::all_of(namesakes, [&](auto &row) { return fits(row, false); });
}

} // namespace ksr
