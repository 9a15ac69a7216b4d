// SPDX-License-Identifier: MIT
#pragma once

#include "base/file.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace ksr {

struct Row {
    uint64_t address;
    std::string_view name;
    char type;

    bool operator==(const Row &) const = default;
};

inline bool is_text_type(char type) {
    return type == 't' || type == 'T' || type == 'w' || type == 'W';
}

// False for what a module lists but does not hold: per-CPU variables and constants, and a live
// patch's references to other code. Their addresses may lie in the core or in another module.
inline bool is_in_module_memory(char type) {
    return type != '?' && (type | 0x20) != 'a' && (type | 0x20) != 'u' && (type | 0x20) != 'n';
}

// Symbols sorted by address, in one block of bytes that is also their form in the index and in
// snapshots (docs/snapshots.md). Addresses are stored relative to a base, so that the bytes hold no
// slide. Copies share the bytes.
class SymbolTable {
public:
    SymbolTable() = default;

    // Aliases keep the order of the rows, and so does starting_with().
    static SymbolTable build(std::span<const Row> rows, uint64_t base);

    // EBADMSG if the sizes do not add up. No content can cause a read out of bounds.
    static SymbolTable adopt(Bytes bytes, uint64_t base);

    // The same symbols, with the extra array that makes starting_with() a binary search.
    SymbolTable with_name_order() const;
    bool has_name_order() const { return name_order_ != nullptr; }

    const Bytes &bytes() const { return bytes_; }
    uint64_t base() const { return base_; }
    size_t size() const { return count_; }
    // The leading symbols that are offsets or constants rather than addresses, and do not slide.
    size_t absolute_count() const { return absolute_count_; }

    uint64_t address(size_t index) const;
    const char *name(size_t index) const { return names_ + name_position(index) + 1; }
    char type(size_t index) const { return names_[name_position(index)]; }
    Row row(size_t index) const { return {address(index), name(index), type(index)}; }

    // The index of the first symbol above the address, or size().
    size_t first_above(uint64_t address) const;

    // In the order in which the rows were given.
    std::vector<uint32_t> starting_with(std::string_view prefix) const;

private:
    size_t name_position(size_t index) const;
    size_t nth_by_name(size_t rank) const;

    Bytes bytes_;
    uint64_t base_ = 0;
    size_t count_ = 0;
    size_t absolute_count_ = 0;
    size_t names_size_ = 0;
    const char *values_ = nullptr;
    const char *name_positions_ = nullptr;
    const char *name_order_ = nullptr;
    const char *names_ = nullptr;
};

} // namespace ksr
