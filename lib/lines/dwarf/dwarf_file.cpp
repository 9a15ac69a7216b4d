// SPDX-License-Identifier: MIT
#include "lines/dwarf/dwarf_file.hpp"

#include "lines/dwarf/libdw_reader.hpp"

namespace ksr::dwarf {

DwarfFile::DwarfFile(const ElfFile &file, std::vector<uint64_t> addresses, const Download &download)
    : content_(file.file()), addresses_(std::move(addresses)) {
    try {
        sections_.emplace(file, addresses_);
    } catch (const Declined &) {
        libdw_ = std::make_unique<LibdwReader>(content_, addresses_, download);
    }
}

DwarfFile::~DwarfFile() = default;

template <class Fast, class General>
auto DwarfFile::by_either(Fast fast, General general) {
    try {
        if (sections_)
            return fast(*sections_);
    } catch (const Error &error) {
        if (error.code() != EBADMSG)
            throw;
    }
    const std::lock_guard lock(libdw_mutex_);
    try {
        if (!libdw_ && !libdw_failure_)
            libdw_ = std::make_unique<LibdwReader>(content_, addresses_, nullptr);
    } catch (const FileChanged &) {
        throw;
    } catch (const Error &error) {
        libdw_failure_ = error;
    }
    if (!libdw_)
        throw Error(*libdw_failure_);
    return general(*libdw_);
}

std::vector<UnitRange> DwarfFile::list_ranges(bool is_thorough) {
    return by_either([&](Sections &sections) { return list_unit_ranges(sections, is_thorough); },
                     [](LibdwReader &libdw) { return libdw.list_ranges(); });
}

void DwarfFile::read_unit(uint64_t unit, std::span<const AddressRange> ranges,
                          const SymbolMap &symbols, LineTableBuilder &table) {
    by_either(
        [&](Sections &sections) {
            read_ordinary_unit(sections, unit, {ranges, symbols, table});
        },
        [&](LibdwReader &libdw) {
            libdw.read_unit(unit, {ranges, symbols, table});
        });
}

void DwarfFile::prepare_for_threads() {
    if (Sections *all = sections_ ? &*sections_ : nullptr)
        for (PagedBytes *part : {&all->abbrev, &all->line_str, &all->str, &all->str_offsets,
                                 &all->addr, &all->ranges, &all->rnglists})
            part->load_all();
}

} // namespace ksr::dwarf
