// SPDX-License-Identifier: MIT
#pragma once

#include "core/kernel_map.hpp"

#include <unordered_map>

namespace ksr {

// A compiler marks what it makes of a function with suffixes that start with a dot. The stem is
// what comes before them.
inline std::string_view stem_of(std::string_view name) {
    return name.substr(0, name.find('.'));
}

// One line of /proc/kallsyms.
struct ListedSymbol {
    const Image *image;
    uint64_t address;
    std::string_view name; // ends with a NUL
    char type;

    // What %pS says of its address. The name is that of another symbol if this one is an alias.
    Answer answer() const;
};

// A table stores its names in the order of /proc/kallsyms.
inline bool is_listed_before(const ListedSymbol &a, const ListedSymbol &b) {
    return a.image != b.image ? a.image < b.image : a.name.data() < b.name.data();
}

// The symbols of the core and of all modules, grouped by stem.
class SymbolsByName {
public:
    // The first image must be the core's.
    explicit SymbolsByName(KernelMap map);

    const KernelMap &map() const { return map_; }

    // Finds many stems in one pass over the modules. They must outlive this.
    void gather(std::span<const std::string_view> stems);
    // In the order of /proc/kallsyms, which is also the order in which the kernel looks for a name.
    const std::vector<ListedSymbol> &with_stem(std::string_view stem);

    // What the kernel finds by this name: in one image, or in any if that is null.
    const ListedSymbol *first_named(std::string_view name, const Image *image = nullptr);
    size_t count_named(std::string_view name, const Image *image = nullptr);

    // Any symbol of the core with this stem. It needs no pass over the modules.
    std::optional<ListedSymbol> in_core(std::string_view stem) const;
    // Zero if the core has no such symbol.
    uint64_t core_address(std::string_view stem) const;
    Range core_section(std::string_view first, std::string_view last) const;

private:
    std::vector<ListedSymbol> all_in_core(std::string_view stem) const;

    KernelMap map_;
    std::unordered_map<std::string_view, std::vector<ListedSymbol>> groups_;
};

} // namespace ksr
