// SPDX-License-Identifier: MIT
#pragma once

#include "lines/dwarf/cursor.hpp"

#include <dwarf.h>
#include <optional>

namespace ksr::dwarf {

// What decides the sizes of a unit's values.
struct Layout {
    unsigned version = 0;
    unsigned offset_size = 4;
    unsigned address_size = 8;
};

// An attribute as it is stored. For a string in place, the number is a pointer to it.
struct Value {
    uint64_t number;
    unsigned form;
};

// Nothing if the size varies, or the form is rare.
inline std::optional<unsigned> fixed_size(unsigned form, const Layout &layout) {
    // clang-format off
    switch (form) {
    case DW_FORM_flag_present: case DW_FORM_implicit_const: return 0;
    case DW_FORM_data1: case DW_FORM_flag: case DW_FORM_strx1: return 1;
    case DW_FORM_data2: case DW_FORM_strx2: return 2;
    case DW_FORM_data4: case DW_FORM_ref4: return 4;
    case DW_FORM_addr: return layout.address_size;
    case DW_FORM_strp: case DW_FORM_sec_offset: return layout.offset_size;
    default: return std::nullopt;
    }
    // clang-format on
}

// A block is skipped, and reads as zero.
[[gnu::always_inline]] inline Value read_value(Cursor &cursor, unsigned form,
                                               const Layout &layout) {
    while (form == DW_FORM_indirect)
        form = cursor.uleb();
    const auto skipping = [&](uint64_t size) {
        cursor.skip(size);
        return Value{0, form};
    };
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return {1, form};
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return {cursor.byte(), form};
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return {cursor.fixed(2), form};
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return {cursor.fixed(3), form};
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return {cursor.fixed(4), form};
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
        return {cursor.fixed(8), form};
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        return {cursor.uleb(), form};
    case DW_FORM_sdata:
        return {cursor.sleb(), form};
    case DW_FORM_addr:
        return {cursor.fixed(layout.address_size), form};
    case DW_FORM_ref_addr:
        return {cursor.fixed(layout.version == 2 ? layout.address_size : layout.offset_size), form};
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return {cursor.fixed(layout.offset_size), form};
    case DW_FORM_string:
        return {reinterpret_cast<uintptr_t>(cursor.text().data()), form};
    case DW_FORM_data16:
        return skipping(16);
    case DW_FORM_block1:
        return skipping(cursor.byte());
    case DW_FORM_block2:
        return skipping(cursor.fixed(2));
    case DW_FORM_block4:
        return skipping(cursor.fixed(4));
    case DW_FORM_block:
    case DW_FORM_exprloc:
        return skipping(cursor.uleb());
    default:
        throw Damaged();
    }
}

} // namespace ksr::dwarf
