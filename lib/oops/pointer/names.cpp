// SPDX-License-Identifier: MIT
#include "oops/pointer/names.hpp"

#include "core/grammar.hpp"

namespace ksr {

bool has_size(const Symbol &symbol) {
    return !(symbol.flags & KSYMRES_SYMBOL_NO_SIZE) && symbol.size >> 63 == 0;
}

std::string symbol_text(const Symbol &symbol, unsigned flags) {
    if (!symbol.name)
        return "";
    Symbol shown = symbol;
    shown.flags |= has_size(symbol) ? 0 : KSYMRES_SYMBOL_NO_SIZE;
    return format_symbol(shown, flags);
}

Symbol Names::symbol_at(uint64_t address) {
    std::vector<Symbol> symbols;
    resolve({&address, 1}, symbols);
    return symbols.front();
}

std::string Names::text_at(uint64_t address) {
    return symbol_text(symbol_at(address));
}

std::string Names::function_at(uint64_t address) {
    return symbol_text(symbol_at(address), KSYMRES_FORMAT_NAME_ONLY);
}

} // namespace ksr
