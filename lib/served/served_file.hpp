// SPDX-License-Identifier: MIT
//
// The kernel's files that are slow because it looks up a symbol for each line. `ksymres run` gives
// tools a copy of them, which is byte for byte the real file at the moment of the open.
#pragma once

#include <array>
#include <string_view>

namespace ksr {

enum class ServedFile { kallsyms, functions, function_addresses };

// By ServedFile. The first is in procfs, and the others are in tracefs.
inline constexpr std::array<std::string_view, 3> served_file_names{
    "kallsyms", "available_filter_functions", "available_filter_functions_addrs"};

inline std::string_view name_of(ServedFile file) {
    return served_file_names[static_cast<size_t>(file)];
}

} // namespace ksr
