// SPDX-License-Identifier: MIT
#pragma once

#include "lines/dwarf/sections.hpp"

#include <array>

namespace ksr::dwarf {

// An attribute as it is stored. For a string in place, the number is a pointer to it.
struct Value {
    uint64_t number;
    unsigned form;
};
// A block is skipped, and reads as zero.
Value read_value(BinaryCursor &cursor, unsigned form, unsigned address_size);

// The attributes that lines and calls need.
enum class Field : uint8_t {
    other,
    sibling,
    name,
    linkage_name,
    origin, // abstract_origin or specification
    low_pc,
    high_pc,
    ranges,
    call_file,
    call_line,
    language,
    comp_dir,
    stmt_list,
    addr_base,
    str_offsets_base,
    rnglists_base,
    count
};

struct Entry {
    unsigned tag = 0; // zero ends a list of children
    bool has_children = false;
    uint32_t present = 0;
    std::array<Value, static_cast<size_t>(Field::count)> values;

    const Value *find(Field field) const {
        const auto index = static_cast<size_t>(field);
        return present >> index & 1 ? &values[index] : nullptr;
    }
    uint64_t number(Field field, uint64_t absent = 0) const {
        return find(field) ? find(field)->number : absent;
    }
};

// One unit of .debug_info. Offsets of entries count from its start.
class Unit {
public:
    enum class Extent { whole, root_only };
    Unit(Sections &sections, uint64_t offset, Extent extent = Extent::whole);

    Sections &sections() const { return sections_; }
    const Entry &root() const { return root_; }

    BinaryCursor at(uint64_t offset) const;
    BinaryCursor children_of_root() const { return children_; }
    uint64_t offset_of(const BinaryCursor &cursor) const {
        return cursor.position() - bytes_.view.data();
    }
    void read(BinaryCursor &cursor, Entry &entry) const;
    // Passes entries that have no code in C, with their children, for as long as their sizes are
    // known without reading them. They are most of a kernel's unit.
    void skip_declarations(BinaryCursor &cursor) const;

    // Empty for a value that is null.
    std::string_view text(const Value *value) const;
    // Replaces the list with the entry's code.
    void list_ranges(const Entry &entry, std::vector<AddressRange> &ranges) const;

private:
    struct Attribute {
        uint64_t constant;
        uint16_t form;
        Field field;
    };
    struct Abbreviation {
        uint32_t tag;
        uint32_t present;
        uint32_t first; // in attributes_
        uint32_t end;
        bool has_children;
        // The bytes before its sibling's offset if it has children, or else all of them. Nothing
        // if that varies, or if it is no declaration.
        std::optional<uint16_t> skipped;
    };
    std::optional<uint16_t> size_to_skip(const Abbreviation &shape) const;
    void read_abbreviations(uint64_t offset);
    const Abbreviation &abbreviation(uint64_t code) const;
    uint64_t table_item(PagedBytes &table, Field base, uint64_t index, unsigned size) const;
    uint64_t indexed_address(uint64_t index) const;
    uint64_t address(const Value &value) const;
    void read_old_ranges(uint64_t offset, std::vector<AddressRange> &ranges) const;
    void read_ranges(uint64_t offset, std::vector<AddressRange> &ranges) const;

    Sections &sections_;
    Bytes bytes_;
    unsigned version_ = 0;
    unsigned address_size_ = 0;
    std::vector<Abbreviation> abbreviations_; // by code, less one
    std::vector<Attribute> attributes_;
    Entry root_{};
    BinaryCursor children_;
    uint64_t base_address_ = 0;
};

// Rows outside the wanted addresses may be left out.
void read_line_program(const Unit &unit, UnitRows &rows);

} // namespace ksr::dwarf
