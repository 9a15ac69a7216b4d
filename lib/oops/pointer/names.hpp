// SPDX-License-Identifier: MIT
#pragma once

#include "core/answer.hpp"

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace ksr {

// The symbols of the kernel in question.
class Names {
public:
    virtual ~Names() = default;

    virtual void resolve(std::span<const uint64_t> addresses, std::vector<Symbol> &symbols) = 0;
    // The pattern is that of ksymres_lookup().
    virtual void lookup(const std::string &pattern,
                        const std::function<void(const ksymres_entry &)> &visit) = 0;

    Symbol symbol_at(uint64_t address);
    // As %pS prints it. Empty if no symbol covers the address.
    std::string text_at(uint64_t address);
    // The same for the entry of a function: as %ps prints it.
    std::string function_at(uint64_t address);
};

// False too where the kernel has got a negative one, as it may for a module's data.
bool has_size(const Symbol &symbol);

std::string symbol_text(const Symbol &symbol, unsigned flags = 0);

} // namespace ksr
