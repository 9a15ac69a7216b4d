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
    case DW_AT_abstract_origin: return Field::abstract_origin;
    case DW_AT_specification: return Field::specification;
    case DW_AT_low_pc: return Field::low_pc;
    case DW_AT_high_pc: return Field::high_pc;
    case DW_AT_ranges: return Field::ranges;
    case DW_AT_call_file: return Field::call_file;
    case DW_AT_call_line: return Field::call_line;
    case DW_AT_language: return Field::language;
    case DW_AT_comp_dir: return Field::comp_dir;
    case DW_AT_stmt_list: return Field::stmt_list;
    case DW_AT_dwo_name: case DW_AT_GNU_dwo_name: return Field::dwo_name;
    case DW_AT_GNU_dwo_id: return Field::dwo_id;
    case DW_AT_addr_base: case DW_AT_GNU_addr_base: return Field::addr_base;
    case DW_AT_str_offsets_base: return Field::str_offsets_base;
    case DW_AT_rnglists_base: return Field::rnglists_base;
    case DW_AT_GNU_ranges_base: return Field::split_ranges_base;
    default: return Field::other;
    }
    // clang-format on
}

bool is_indexed_address(unsigned form) {
    return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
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
    Cursor &next() {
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
    Cursor cursor_;
};

} // namespace

Unit::Unit(Sections &sections, uint64_t offset, Extent extent, const Unit *skeleton)
    : sections_(sections), skeleton_(skeleton), offset_(offset),
      size_(sections.size_of_unit(sections.info, offset)) {
    constexpr uint64_t longest_root = 16 << 10;
    bytes_ =
        sections.info.copy(offset, extent == Extent::whole ? size_ : std::min(size_, longest_root));
    Cursor cursor = at(0);
    layout_.offset_size = cursor.length().offset_size;
    layout_.version = cursor.fixed(2);
    const unsigned type = layout_.version >= 5 ? cursor.byte() : 0;
    if (layout_.version >= 5)
        layout_.address_size = cursor.byte();
    const uint64_t abbreviations = cursor.fixed(layout_.offset_size);
    if (layout_.version < 5)
        layout_.address_size = cursor.byte();
    if (layout_.version < 2 || layout_.version > 5 ||
        (layout_.address_size != 4 && layout_.address_size != 8))
        throw Damaged();
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        split_id_ = cursor.fixed(8);
    else if (type == DW_UT_type || type == DW_UT_split_type)
        cursor.skip(8 + layout_.offset_size);

    read_abbreviations(abbreviations);
    read(cursor, root_);
    if (root_.has_children)
        children_ = cursor;
    split_id_ = root_.number(Field::dwo_id, split_id_);
    if (const Value *low = root_.find(Field::low_pc); low || skeleton)
        base_address_ = low ? address(*low) : skeleton->base_address_;
}

std::optional<uint16_t> Unit::size_to_skip(const Abbreviation &shape) const {
    constexpr uint32_t has_code = 1U << unsigned(Field::low_pc) | 1U << unsigned(Field::ranges);
    if (shape.tag == DW_TAG_inlined_subroutine || shape.tag == DW_TAG_lexical_block ||
        shape.tag == DW_TAG_namespace || shape.tag == 0 ||
        (shape.tag == DW_TAG_subprogram && (shape.present & has_code)))
        return std::nullopt;
    size_t size = 0;
    for (const Attribute &attribute :
         std::span(attributes_).subspan(shape.first, shape.end - shape.first)) {
        if (shape.has_children && attribute.field == Field::sibling &&
            attribute.form == DW_FORM_ref4)
            return size;
        const std::optional<unsigned> more = fixed_size(attribute.form, layout_);
        if (!more || (size += *more) > UINT16_MAX)
            return std::nullopt;
    }
    return shape.has_children ? std::nullopt : std::optional<uint16_t>(size);
}

void Unit::read_abbreviations(uint64_t offset) {
    ListReader list(sections_, sections_.abbrev, offset);
    while (const uint64_t code = list.next().uleb()) {
        Abbreviation added{.code = code, .first = static_cast<uint32_t>(attributes_.size())};
        added.tag = list.next().uleb();
        added.has_children = list.next().byte();
        for (;;) {
            Cursor &cursor = list.next();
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
    if (!std::ranges::is_sorted(abbreviations_, {}, &Abbreviation::code))
        std::ranges::sort(abbreviations_, {}, &Abbreviation::code);
}

inline const Unit::Abbreviation &Unit::abbreviation(uint64_t code) const {
    if (code <= abbreviations_.size() && abbreviations_[code - 1].code == code)
        return abbreviations_[code - 1];
    const auto found = std::ranges::lower_bound(abbreviations_, code, {}, &Abbreviation::code);
    if (found == abbreviations_.end() || found->code != code)
        throw Damaged();
    return *found;
}

Cursor Unit::at(uint64_t offset) const {
    Cursor cursor = sections_.cursor(bytes_.view);
    cursor.skip(offset);
    return cursor;
}

void Unit::read(Cursor &cursor, Entry &entry) const {
    Cursor local = cursor; // the compiler keeps this one in registers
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
                    : read_value(local, attribute.form, layout_);
    }
    cursor = local;
}

void Unit::skip_declarations(Cursor &cursor) const {
    for (Cursor next = cursor; next.left() != 0; cursor = next) {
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

uint64_t Unit::table_item(PagedBytes &table, uint64_t base, uint64_t index, unsigned size) const {
    return sections_.cursor(table.view(base + index * size, size)).fixed(size);
}

std::string_view Unit::text(const Value *value) const {
    switch (value ? value->form : 0) {
    case DW_FORM_string:
        return reinterpret_cast<const char *>(value->number); // NOLINT(performance-no-int-to-ptr)
    case DW_FORM_strp:
        return sections_.str.text(value->number);
    case DW_FORM_line_strp:
        return sections_.line_str.text(value->number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return sections_.shared ? sections_.shared->str.text(value->number) : "";
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index: {
        const uint64_t header_size = layout_.version >= 5 ? 2 * layout_.offset_size : 0;
        return sections_.str.text(table_item(sections_.str_offsets,
                                             root_.number(Field::str_offsets_base, header_size),
                                             value->number, layout_.offset_size));
    }
    default:
        return "";
    }
}

uint64_t Unit::indexed_address(uint64_t index) const {
    const Unit &owner = skeleton_ ? *skeleton_ : *this;
    return table_item(owner.sections_.addr, owner.root_.number(Field::addr_base), index,
                      layout_.address_size);
}

uint64_t Unit::address(const Value &value) const {
    return is_indexed_address(value.form) ? indexed_address(value.number) : value.number;
}

void Unit::read_old_ranges(uint64_t offset, std::vector<AddressRange> &ranges) const {
    const Unit &owner = skeleton_ ? *skeleton_ : *this;
    ListReader list(sections_, owner.sections_.ranges,
                    offset + (skeleton_ ? owner.root_.number(Field::split_ranges_base) : 0));
    const uint64_t sets_base = layout_.address_size == 4 ? UINT32_MAX : UINT64_MAX;
    for (uint64_t base = base_address_;;) {
        const uint64_t start = list.next().fixed(layout_.address_size);
        const uint64_t end = list.next().fixed(layout_.address_size);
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
        Cursor &cursor = list.next();
        const unsigned kind = cursor.byte();
        const auto next_address = [&] {
            return kind <= DW_RLE_startx_length ? indexed_address(cursor.uleb())
                                                : cursor.fixed(layout_.address_size);
        };
        if (kind == DW_RLE_end_of_list)
            return;
        if (kind > DW_RLE_start_length)
            throw Damaged();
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
        const bool is_address = high->form == DW_FORM_addr || is_indexed_address(high->form);
        add_range(ranges, start, is_address ? address(*high) : start + high->number);
    } else if (list && layout_.version < 5) {
        read_old_ranges(list->number, ranges);
    } else if (list && list->form == DW_FORM_rnglistx) {
        const uint64_t header_size = layout_.offset_size == 4 ? 12 : 20;
        const uint64_t base = root_.number(Field::rnglists_base, header_size);
        read_ranges(base + table_item(sections_.rnglists, base, list->number, layout_.offset_size),
                    ranges);
    } else if (list) {
        read_ranges(list->number, ranges);
    }
}

} // namespace ksr::dwarf
