// SPDX-License-Identifier: MIT
#pragma once

#include "core/kernel_map.hpp"

#include <unordered_map>

namespace ksr {

// Link-time optimisation adds this and a number to static functions that it makes global.
inline constexpr std::string_view lto_suffix = ".llvm.";

// Where some names occur in a map, found in one pass over it.
class NameIndex {
public:
    struct Position {
        const Image *image;
        uint32_t index;
    };

    // The map and the text of the names must outlive it.
    NameIndex(const KernelMap &map, std::span<const std::string_view> names);

    // The symbols called NAME or NAME.llvm.N, in the order of /proc/kallsyms.
    std::span<const Position> find(std::string_view name) const { return positions_.at(name); }

private:
    std::unordered_map<std::string_view, std::vector<Position>> positions_;
};

} // namespace ksr
