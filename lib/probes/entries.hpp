// SPDX-License-Identifier: MIT
#pragma once

#include "probes/symbols_by_name.hpp"

namespace ksr {

// NAME or MODULE:NAME.
struct FunctionName {
    explicit FunctionName(std::string_view pattern);

    bool is_glob() const { return (module + name).find_first_of("*?[\\") != std::string::npos; }
    // Unless it is a glob: whether the symbol is this function or a clone of it.
    bool covers(std::string_view symbol, std::string_view owner) const;

    std::string module; // empty if the pattern names none
    std::string name;
};

// What one pattern finds.
struct Entries {
    FunctionName wanted;
    // Where the code of the matching functions and of their clones begins, in kallsyms order.
    std::vector<ListedSymbol> functions;
    // Why some symbol that matches is no such place. Null if there is none.
    const char *other_match = nullptr;
};

// The result has an element for each pattern. `symbols` keeps pointers into the patterns.
std::vector<Entries> find_entries(SymbolsByName &symbols, std::span<const char *const> patterns);

} // namespace ksr
