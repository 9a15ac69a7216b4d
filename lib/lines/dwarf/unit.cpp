// SPDX-License-Identifier: MIT
#include "lines/dwarf/unit.hpp"

#include <algorithm>

namespace ksr::dwarf {
namespace {

Field field_of(uint64_t attribute) {
    // clang-format off
    switch (attribute) {
    case DW_AT_sibling: return Field::sibling;
    case DW_AT_name: return Field::name;
    case DW_AT_linkage_name: case DW_AT_MIPS_linkage_name: return Field::linkage_name;
    case DW_AT_abstract_origin: case DW_AT_specification: return Field::origin;
    case DW_AT_low_pc: return Field::low_pc;
    case DW_AT_high_pc: return Field::high_pc;
    case DW_AT_ranges: return Field::ranges;
    case DW_AT_call_file: return Field::call_file;
    case DW_AT_call_line: return Field::call_line;
    case DW_AT_language: return Field::language;
    case DW_AT_comp_dir: return Field::comp_dir;
    case DW_AT_stmt_list: return Field::stmt_list;
    case DW_AT_dwo_name: case DW_AT_GNU_dwo_name: throw Declined("split DWARF");
    case DW_AT_addr_base: return Field::addr_base;
    case DW_AT_str_offsets_base: return Field::str_offsets_base;
    case DW_AT_rnglists_base: return Field::rnglists_base;
    default: return Field::other;
    }
    // clang-format on
}

// Nothing if the size varies, or the form is not known here.
[[gnu::always_inline]] inline std::optional<unsigned> fixed_size(unsigned form,
                                                                 unsigned address_size) {
    // clang-format off
    switch (form) {
    case DW_FORM_flag_present: case DW_FORM_implicit_const: return 0;
    case DW_FORM_data1: case DW_FORM_flag: case DW_FORM_strx1: return 1;
    case DW_FORM_data2: case DW_FORM_strx2: return 2;
    case DW_FORM_strx3: return 3;
    case DW_FORM_data4: case DW_FORM_ref4: case DW_FORM_strp: case DW_FORM_line_strp:
    case DW_FORM_sec_offset: return 4;
    case DW_FORM_data8: return 8;
    case DW_FORM_addr: return address_size;
    default: return std::nullopt;
    }
    // clang-format on
}

void add_range(std::vector<AddressRange> &ranges, uint64_t start, uint64_t end) {
    if (start < end)
        ranges.push_back({start, end});
}

// Reads a list whose size is not stated, so that only the pages under it are loaded.
class ListReader {
public:
    ListReader(const Sections &sections, PagedBytes &section, uint64_t offset)
        : sections_(sections), section_(section), end_(offset) {}

    // A cursor that holds the next item whole.
    BinaryCursor &next() {
        constexpr size_t longest_item = 32, step = 256;
        if (cursor_.left() < longest_item) {
            const uint64_t start = end_ - cursor_.left();
            cursor_ = sections_.cursor(section_.view(start, step));
            end_ = start + cursor_.left();
        }
        return cursor_;
    }

private:
    const Sections &sections_;
    PagedBytes &section_;
    uint64_t end_;
    BinaryCursor cursor_;
};

[[gnu::always_inline]] inline Value value_at(BinaryCursor &cursor, unsigned form,
                                             unsigned address_size) {
    if (const std::optional<unsigned> size = fixed_size(form, address_size))
        return {*size == 1 ? cursor.byte() : cursor.fixed(*size), form};
    // clang-format off
    switch (form) {
    case DW_FORM_udata: case DW_FORM_ref_udata: case DW_FORM_addrx: case DW_FORM_loclistx:
    case DW_FORM_rnglistx: return {cursor.uleb(), form};
    case DW_FORM_sdata: return {cursor.sleb(), form};
    case DW_FORM_string: return {reinterpret_cast<uintptr_t>(cursor.text().data()), form};
    case DW_FORM_data16: cursor.skip(16); break;
    case DW_FORM_block1: cursor.skip(cursor.byte()); break;
    case DW_FORM_block2: cursor.skip(cursor.fixed(2)); break;
    case DW_FORM_block: case DW_FORM_exprloc: cursor.skip(cursor.uleb()); break;
    default: throw Declined("a form of attribute");
    }
    // clang-format on
    return {0, form};
}

} // namespace

Value read_value(BinaryCursor &cursor, unsigned form, unsigned address_size) {
    return value_at(cursor, form, address_size);
}

Unit::Unit(Sections &sections, uint64_t offset, Extent extent) : sections_(sections) {
    constexpr uint64_t longest_root = 16 << 10;
    const uint64_t size = sections.size_of_unit(sections.info, offset);
    bytes_ =
        sections.info.copy(offset, extent == Extent::whole ? size : std::min(size, longest_root));
    BinaryCursor cursor = at(4);
    version_ = cursor.fixed(2);
    const unsigned type = version_ >= 5 ? cursor.byte() : unsigned{DW_UT_compile};
    if (version_ >= 5)
        address_size_ = cursor.byte();
    const uint64_t abbreviations = cursor.fixed(4);
    if (version_ < 5)
        address_size_ = cursor.byte();
    if (version_ < 2 || version_ > 5 || type != DW_UT_compile ||
        (address_size_ != 4 && address_size_ != 8))
        throw Declined("a kind of unit");

    read_abbreviations(abbreviations);
    read(cursor, root_);
    if (root_.has_children)
        children_ = cursor;
    if (const Value *low = root_.find(Field::low_pc))
        base_address_ = address(*low);
}

std::optional<uint16_t> Unit::size_to_skip(const Abbreviation &shape) const {
    constexpr uint32_t has_code = 1U << unsigned(Field::low_pc) | 1U << unsigned(Field::ranges);
    if (shape.tag == DW_TAG_inlined_subroutine || may_hold_code(shape.tag, true) ||
        shape.tag == 0 || (shape.tag == DW_TAG_subprogram && (shape.present & has_code)))
        return std::nullopt;
    size_t size = 0;
    for (const Attribute &attribute :
         std::span(attributes_).subspan(shape.first, shape.end - shape.first)) {
        if (shape.has_children && attribute.field == Field::sibling &&
            attribute.form == DW_FORM_ref4)
            return size;
        const std::optional<unsigned> more = fixed_size(attribute.form, address_size_);
        if (!more || (size += *more) > UINT16_MAX)
            return std::nullopt;
    }
    return shape.has_children ? std::nullopt : std::optional<uint16_t>(size);
}

void Unit::read_abbreviations(uint64_t offset) {
    ListReader list(sections_, sections_.abbrev, offset);
    while (const uint64_t code = list.next().uleb()) {
        if (code != abbreviations_.size() + 1)
            throw Declined("abbreviations that are out of order");
        Abbreviation added{.first = static_cast<uint32_t>(attributes_.size())};
        added.tag = list.next().uleb();
        added.has_children = list.next().byte();
        for (;;) {
            BinaryCursor &cursor = list.next();
            const uint64_t name = cursor.uleb();
            const auto form = static_cast<uint16_t>(cursor.uleb());
            if (name == 0)
                break;
            const Field field = field_of(name);
            const uint64_t constant = form == DW_FORM_implicit_const ? cursor.sleb() : 0;
            const bool takes_room = form != DW_FORM_implicit_const && form != DW_FORM_flag_present;
            if (takes_room || !(field == Field::other || added.present >> unsigned(field) & 1))
                attributes_.push_back({constant, form, field});
            added.present |= 1U << static_cast<unsigned>(field);
        }
        added.end = attributes_.size();
        added.skipped = size_to_skip(added);
        abbreviations_.push_back(added);
    }
}

inline const Unit::Abbreviation &Unit::abbreviation(uint64_t code) const {
    if (code > abbreviations_.size())
        throw Declined("an abbreviation that is not defined");
    return abbreviations_[code - 1];
}

BinaryCursor Unit::at(uint64_t offset) const {
    BinaryCursor cursor = sections_.cursor(bytes_.view);
    cursor.skip(offset);
    return cursor;
}

void Unit::read(BinaryCursor &cursor, Entry &entry) const {
    BinaryCursor local = cursor; // the compiler keeps this one in registers
    entry.tag = entry.present = 0;
    entry.has_children = false;
    if (const uint64_t code = local.uleb()) {
        const Abbreviation &shape = abbreviation(code);
        entry.tag = shape.tag;
        entry.has_children = shape.has_children;
        entry.present = shape.present;
        for (const Attribute &attribute :
             std::span(attributes_).subspan(shape.first, shape.end - shape.first))
            entry.values[static_cast<size_t>(attribute.field)] =
                attribute.form == DW_FORM_implicit_const
                    ? Value{attribute.constant, attribute.form}
                    : value_at(local, attribute.form, address_size_);
    }
    cursor = local;
}

void Unit::skip_declarations(BinaryCursor &cursor) const {
    for (BinaryCursor next = cursor; next.left() != 0; cursor = next) {
        const uint64_t code = next.uleb();
        if (code == 0)
            return;
        const Abbreviation &shape = abbreviation(code);
        if (!shape.skipped)
            return;
        next.skip(*shape.skipped);
        if (shape.has_children) {
            const uint64_t sibling = next.fixed(4);
            next.skip(sibling - offset_of(next));
        }
    }
}

uint64_t Unit::table_item(PagedBytes &table, Field base, uint64_t index, unsigned size) const {
    if (!root_.find(base))
        throw Declined("an index with no base");
    return sections_.cursor(table.view(root_.number(base) + index * size, size)).fixed(size);
}

std::string_view Unit::text(const Value *value) const {
    if (!value)
        return "";
    if (value->form == DW_FORM_string)
        return reinterpret_cast<const char *>(value->number); // NOLINT(performance-no-int-to-ptr)
    const bool is_index = value->form >= DW_FORM_strx1 && value->form <= DW_FORM_strx3;
    const uint64_t offset =
        is_index ? table_item(sections_.str_offsets, Field::str_offsets_base, value->number, 4)
                 : value->number;
    PagedBytes &strings = value->form == DW_FORM_line_strp ? sections_.line_str : sections_.str;
    if (offset >= strings.size() ||
        !(is_index || value->form == DW_FORM_strp || value->form == DW_FORM_line_strp))
        throw Declined("a form of string");
    return strings.text(offset);
}

uint64_t Unit::indexed_address(uint64_t index) const {
    return table_item(sections_.addr, Field::addr_base, index, address_size_);
}

uint64_t Unit::address(const Value &value) const {
    return value.form == DW_FORM_addrx ? indexed_address(value.number) : value.number;
}

void Unit::read_old_ranges(uint64_t offset, std::vector<AddressRange> &ranges) const {
    ListReader list(sections_, sections_.ranges, offset);
    const uint64_t sets_base = address_size_ == 4 ? UINT32_MAX : UINT64_MAX;
    for (uint64_t base = base_address_;;) {
        const uint64_t start = list.next().fixed(address_size_);
        const uint64_t end = list.next().fixed(address_size_);
        if (start == 0 && end == 0)
            return;
        if (start == sets_base)
            base = end;
        else
            add_range(ranges, base + start, base + end);
    }
}

void Unit::read_ranges(uint64_t offset, std::vector<AddressRange> &ranges) const {
    ListReader list(sections_, sections_.rnglists, offset);
    for (uint64_t base = base_address_;;) {
        BinaryCursor &cursor = list.next();
        const unsigned kind = cursor.byte();
        const auto next_address = [&] {
            return kind <= DW_RLE_startx_length ? indexed_address(cursor.uleb())
                                                : cursor.fixed(address_size_);
        };
        if (kind == DW_RLE_end_of_list)
            return;
        if (kind > DW_RLE_start_length)
            throw Declined("a kind of range");
        const uint64_t start = kind == DW_RLE_offset_pair ? base + cursor.uleb() : next_address();
        if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx)
            base = start;
        else if (kind == DW_RLE_start_end || kind == DW_RLE_startx_endx)
            add_range(ranges, start, next_address());
        else
            add_range(ranges, start, (kind == DW_RLE_offset_pair ? base : start) + cursor.uleb());
    }
}

void Unit::list_ranges(const Entry &entry, std::vector<AddressRange> &ranges) const {
    ranges.clear();
    const Value *low = entry.find(Field::low_pc), *high = entry.find(Field::high_pc);
    const Value *list = entry.find(Field::ranges);
    if (low && high) {
        const uint64_t start = address(*low);
        const bool is_address = high->form == DW_FORM_addr || high->form == DW_FORM_addrx;
        add_range(ranges, start, is_address ? address(*high) : start + high->number);
    } else if (list && version_ < 5) {
        read_old_ranges(list->number, ranges);
    } else if (list && list->form == DW_FORM_rnglistx) {
        read_ranges(root_.number(Field::rnglists_base) +
                        table_item(sections_.rnglists, Field::rnglists_base, list->number, 4),
                    ranges);
    } else if (list) {
        read_ranges(list->number, ranges);
    }
}

} // namespace ksr::dwarf
