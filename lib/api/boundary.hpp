// SPDX-License-Identifier: MIT
//
// What every function of the C API does on the way in and out.
#pragma once

#include "base/element_size.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <ksymres/ksymres.h>
#include <vector>

namespace ksr {

// Records the exception in flight for ksymres_last_error(), and for ksymres_get_error() unless the
// resolver is null. Returns its negative errno value.
int report_current_exception(ksymres *resolver) noexcept;

// Every function that can fail runs its body in this.
template <class Body>
int guarded(ksymres *resolver, Body body) noexcept {
    try {
        return body();
    } catch (...) {
        return report_current_exception(resolver);
    }
}

inline void require_arguments(bool all_given) {
    require(all_given, "an argument is NULL");
}

inline void require_known_flags(uint64_t flags, uint64_t known) {
    require((flags & ~known) == 0, "a flag is set that this version of libksymres does not have");
}

inline void require_symbol_size(size_t size) {
    require(is_element_size(size, offsetof(ksymres_symbol, flags) + sizeof(uint16_t),
                            sizeof(ksymres_symbol)),
            "symbol_size is not sizeof(struct ksymres_symbol)");
}

// Between arrays of two versions of a struct. The fields that only the target has are zero.
inline void copy_structs(void *to, size_t to_size, const void *from, size_t from_size,
                         size_t count) {
    for (size_t i = 0; i < count; ++i) {
        char *target = static_cast<char *>(to) + i * to_size;
        const size_t shared = std::min(to_size, from_size);
        std::memcpy(target, static_cast<const char *>(from) + i * from_size, shared);
        std::memset(target + shared, 0, to_size - shared);
    }
}

// Calls fill() with an array of this version's symbols, which then become the caller's version.
template <class Fill>
void fill_symbols(ksymres_symbol *symbols, size_t count, size_t symbol_size, Fill fill) {
    require_symbol_size(symbol_size);
    if (symbol_size == sizeof(ksymres_symbol)) [[likely]]
        return fill(symbols);
    std::vector<ksymres_symbol> ours(count);
    fill(ours.data());
    copy_structs(symbols, symbol_size, ours.data(), sizeof(ksymres_symbol), count);
}

// Accepts options from a program built against an older or a newer header.
template <class Options>
Options read_options(const Options *given) {
    Options options{};
    if (!given)
        return options;
    constexpr size_t largest_size = 4096;
    require(given->size >= sizeof given->size && given->size <= largest_size,
            "the size in the options is not set");
    const auto *bytes = reinterpret_cast<const char *>(given);
    const size_t known = std::min(given->size, sizeof options);
    if (std::any_of(bytes + known, bytes + given->size, [](char byte) { return byte != 0; }))
        throw Error(E2BIG, "an option is set that this version of libksymres does not have");
    std::memcpy(&options, given, known);
    return options;
}

} // namespace ksr
