// SPDX-License-Identifier: MIT
//
// The table of symbols that scripts/kallsyms.c builds into every kernel.
#pragma once

#include "core/symbol_table.hpp"
#include "core/target.hpp"
#include "kernel/memory.hpp"
#include "kernel/vmcoreinfo.hpp"

namespace ksr {

constexpr uint32_t packed_symbol_limit = 4'000'000;

// The kernel's kallsyms_* arrays. Each may run on past its end.
struct PackedKallsyms {
    Target target; // for the word size and byte order
    uint32_t count = 0;
    std::string_view names;
    // Both are empty if the names are plain text, as OpenWrt's are.
    std::string_view token_table;
    std::string_view token_index;
    // One of these two. A kernel without KALLSYMS_BASE_RELATIVE has whole addresses.
    std::string_view offsets;
    std::string_view addresses;
    // The value of kallsyms_relative_base, which Linux 7.0 dropped.
    std::optional<uint64_t> relative_base;
    // Where kallsyms_offsets lies. It counts only if there is no base.
    uint64_t offsets_address = 0;
};

// In the order of /proc/kallsyms, which is by address. A NUL follows each name.
struct UnpackedKallsyms {
    std::vector<Row> rows;
    std::unique_ptr<char[]> text; // holds the names

    // Of the first symbol of that name, or zero. It searches every row.
    uint64_t address_of(std::string_view name) const;
};

[[noreturn]] void refuse_packed_kallsyms(const char *problem);

// A quick test of a guess at where the addresses are.
bool has_sorted_addresses(const PackedKallsyms &packed);

// EBADMSG unless the pieces make a table: sorted addresses, and names of printable characters.
// With a prefix, it gives only the names that start so, in a small part of the time.
UnpackedKallsyms unpack_kallsyms(const PackedKallsyms &packed, std::string_view prefix = {});

// Calls only memory.read(). ENOENT if the kernel does not say where its table is, as before Linux
// 6.0; EFAULT if it cannot be read; else as above.
UnpackedKallsyms read_kallsyms(KernelMemory &memory, const VmcoreInfo &info, const Target &target,
                               std::string_view prefix = {});

// Takes the tokens of one symbol from the front of kallsyms_names. Empty if it holds no more.
inline std::string_view take_packed_name(std::string_view &names) {
    if (names.size() < 2)
        return {};
    size_t length = static_cast<uint8_t>(names[0]);
    size_t start = 1;
    if (length & 0x80)
        length = (length & 0x7f) | static_cast<size_t>(static_cast<uint8_t>(names[start++])) << 7;
    if (start + length > names.size())
        return {};
    const std::string_view tokens(names.data() + start, length);
    names.remove_prefix(start + length);
    return tokens;
}

} // namespace ksr
