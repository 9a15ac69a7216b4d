// SPDX-License-Identifier: MIT
//
// The rules are those of scripts/mksysmap and scripts/kallsyms.c in Linux 6.1 to 6.12.
#include "core/kallsyms_order.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

namespace ksr {
namespace {

// Unrolled, so that each comparison is with a constant.
bool starts_with_any(std::string_view name, const auto &...prefixes) {
    return ((name.size() >= sizeof prefixes - 1 &&
             std::memcmp(name.data(), prefixes, sizeof prefixes - 1) == 0) ||
            ...);
}

bool is_never_listed(const Row &row) {
    // kallsyms marks per-CPU offsets with A too, but those are small.
    return std::string_view("aUuNnw").find(row.type) != std::string_view::npos ||
           (row.type == 'A' && row.address >> 32 != 0) || is_unlisted_name(row.name);
}

bool is_kallsyms_array(std::string_view name) {
    if (!starts_with_any(name, "kallsyms_"))
        return false;
    const std::initializer_list<std::string_view> arrays{
        "addresses", "offsets",     "relative_base", "num_syms",     "names",
        "markers",   "token_table", "token_index",   "seqs_of_names"};
    return std::ranges::find(arrays, name.substr(9)) != arrays.end();
}

// The kernels that put this array first are those whose table leaves out its own arrays.
bool table_omits_itself(const std::vector<Row> &rows) {
    const auto offsets = std::ranges::find(rows, "kallsyms_offsets", &Row::name);
    const auto count = std::ranges::find(rows, "kallsyms_num_syms", &Row::name);
    return offsets != rows.end() && count != rows.end() && offsets->address < count->address;
}

auto alias_rank(const Row &row) {
    const std::string_view name = row.name;
    const bool marks_section = name.size() >= 8 && name.starts_with("__") &&
                               (starts_with_any(name, "__start_", "__stop_", "__end_") ||
                                name.ends_with("_start") || name.ends_with("_end"));
    return std::tuple(row.type == 'W', marks_section,
                      std::min(name.find_first_not_of('_'), name.size()));
}

} // namespace

bool is_unlisted_name(std::string_view name) {
    // arm64 links some code in under a prefix.
    if (starts_with_any(name, "__kvm_nvhe_", "__pi_"))
        name.remove_prefix(std::strlen(name[2] == 'k' ? "__kvm_nvhe_" : "__pi_"));
    if (starts_with_any(name, "__"))
        return starts_with_any(name, "__crc_", "__efistub_", "__kcfi_typeid_") ||
               name.ends_with("_veneer") || name.find("Thunk_") != std::string_view::npos;
    // powerpc's linker names its stubs after a number.
    if (name.starts_with('0'))
        return name.find(".long_branch.") != name.npos || name.find(".plt_branch.") != name.npos;
    return name.empty() || starts_with_any(name, "$", ".L", "L0\1") || name.ends_with("_veneer");
}

void arrange_as_kallsyms(std::vector<Row> &rows) {
    const bool drop_arrays = table_omits_itself(rows);
    const bool from_linker = std::erase_if(rows, is_never_listed) != 0 || drop_arrays;
    // Linux 6.1 stopped listing the names of exports, and also lost this function.
    const bool drop_export_names =
        from_linker && std::ranges::find(rows, "vmacache_find", &Row::name) == rows.end();
    std::erase_if(rows, [&](const Row &row) {
        return (drop_export_names && starts_with_any(row.name, "__kstrtab_", "__kstrtabns_")) ||
               (drop_arrays && is_kallsyms_array(row.name));
    });
    if (!std::ranges::is_sorted(rows, {}, &Row::address))
        std::ranges::stable_sort(rows, {}, &Row::address);
    for (auto first = rows.begin(); first != rows.end();) {
        const auto end = std::find_if(
            first, rows.end(), [&](const Row &row) { return row.address != first->address; });
        if (end - first > 1)
            std::ranges::stable_sort(first, end, {}, alias_rank);
        first = end;
    }
}

} // namespace ksr
