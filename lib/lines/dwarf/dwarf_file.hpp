// SPDX-License-Identifier: MIT
#pragma once

#include "lines/dwarf/sections.hpp"

#include <mutex>

namespace ksr::dwarf {

// Gives the path of the file with this build ID, or throws an Error that says why it cannot.
using Download = std::function<std::string(const std::string &build_id)>;

class LibdwReader;

// The DWARF of one file. Our own reader takes only the pages that a question needs, but knows only
// what compilers write for an ordinary kernel. It throws on anything else, and libdw then answers.
// An Error from here says why libdw could not.
class DwarfFile {
public:
    // The addresses are those given to a module's sections, by index. Other files have none.
    DwarfFile(const ElfFile &file, std::vector<uint64_t> addresses, const Download &download);
    ~DwarfFile();

    // Unless it is thorough, it may find only the units that .debug_aranges lists.
    std::vector<UnitRange> list_ranges(bool is_thorough);
    void read_unit(uint64_t unit, std::span<const AddressRange> ranges, const SymbolMap &symbols,
                   LineTableBuilder &table);
    // After this, threads may call read_unit() at once.
    void prepare_for_threads();

private:
    template <class Fast, class General>
    auto by_either(Fast fast, General general);

    Content content_;
    std::vector<uint64_t> addresses_;
    std::optional<Sections> sections_; // nothing if our reader declined the whole file
    std::mutex libdw_mutex_;
    std::unique_ptr<LibdwReader> libdw_;
    std::optional<Error> libdw_failure_;
};

} // namespace ksr::dwarf
