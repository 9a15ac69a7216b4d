// SPDX-License-Identifier: MIT
//
// The rules are those of scripts/mksysmap and scripts/kallsyms.c in Linux 6.1 to 6.12.
#include "table/kallsyms_order.hpp"

#include <algorithm>
#include <tuple>

namespace ksr {
namespace {

using Names = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view name, Names prefixes) {
    return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

bool ends_with_any(std::string_view name, Names suffixes) {
    return std::ranges::any_of(suffixes, [&](auto suffix) { return name.ends_with(suffix); });
}

bool is_never_listed(const Row &row) {
    const std::string_view name = row.name;
    if (std::string_view("aUuNnw").find(row.type) != std::string_view::npos)
        return true;
    // kallsyms marks per-CPU offsets with A too, but those are small.
    if (row.type == 'A' && row.address >> 32 != 0)
        return true;
    if (name.starts_with("__") &&
        (starts_with_any(name, {"__crc_", "__efistub_", "__kcfi_typeid_", "__pi_$", "__pi_.L",
                                "__pi___kcfi_typeid_", "__kvm_nvhe_$", "__kvm_nvhe_.L",
                                "__kvm_nvhe___kcfi_typeid_"}) ||
         name.find("Thunk_") != std::string_view::npos))
        return true;
    return starts_with_any(name, {"$", ".L"}) || ends_with_any(name, {"_veneer"});
}

bool is_kallsyms_array(std::string_view name) {
    if (!name.starts_with("kallsyms_"))
        return false;
    const Names arrays{"addresses", "offsets",     "relative_base", "num_syms",     "names",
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
                               (starts_with_any(name, {"__start_", "__stop_", "__end_"}) ||
                                ends_with_any(name, {"_start", "_end"}));
    return std::tuple(row.type == 'W', marks_section,
                      std::min(name.find_first_not_of('_'), name.size()));
}

} // namespace

void arrange_as_kallsyms(std::vector<Row> &rows) {
    const bool drop_arrays = table_omits_itself(rows);
    const bool from_linker = std::erase_if(rows, is_never_listed) != 0 || drop_arrays;
    std::erase_if(rows, [&](const Row &row) {
        return (from_linker && starts_with_any(row.name, {"__kstrtab_", "__kstrtabns_"})) ||
               (drop_arrays && is_kallsyms_array(row.name));
    });
    std::ranges::stable_sort(rows, [](const Row &a, const Row &b) {
        return a.address != b.address ? a.address < b.address : alias_rank(a) < alias_rank(b);
    });
}

} // namespace ksr
