// SPDX-License-Identifier: MIT
#pragma once

#include "lines/name_hash.hpp"
#include "lines/symbol_map.hpp"

namespace ksr {

// Makes the bytes of a SymbolMap. A kernel has a hundred thousand symbols, and a short trace waits
// for them all, so each name is read once and each symbol is moved once.
class SymbolPacker {
public:
    SymbolPacker() = default;
    // The sizes are only to make room.
    SymbolPacker(size_t symbol_count, size_t name_bytes);

    // Returns its number.
    uint32_t add_section(std::string_view name, SymbolMap::Section section);
    // Among aliases, functions come first, and then the order in which they were added counts.
    void add_symbol(std::string_view name, uint64_t address, uint32_t size, uint32_t section,
                    bool is_function);

    std::string pack(std::span<const uint64_t> text_start, std::string_view release) const;

private:
    struct Added {
        uint64_t address;
        uint32_t name;
        uint32_t section : 31;
        uint32_t is_function : 1;
        uint32_t size;
        NameHash hash;
    };
    std::vector<uint32_t> order_by_address() const;

    std::vector<SymbolMap::Section> sections_;
    std::vector<Added> symbols_;
    std::string strings_;
};

} // namespace ksr
