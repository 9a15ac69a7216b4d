// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <ksymres/ksymres.h>
#include <string>
#include <unordered_map>

namespace ksr {

// The functions that ftrace can attach to, as the running kernel lists them.
class TraceableFunctions {
public:
    // A Failure if tracefs cannot be read.
    TraceableFunctions();

    // The symbol is any place in the function. Its name may be that of an alias, which the kernel
    // does not list.
    bool contains(const ksymres_symbol &symbol) const;

private:
    // From "NAME" or "NAME [MODULE]" to the address of its hook, or to zero before Linux 6.5.
    std::unordered_multimap<std::string_view, uint64_t> hooks_;
    std::string text_;
};

} // namespace ksr
