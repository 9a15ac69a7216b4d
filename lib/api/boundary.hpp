// SPDX-License-Identifier: MIT
//
// What every function of the C API does on the way in and out.
#pragma once

#include "os/error.hpp"

#include <algorithm>

namespace ksr {

// Records the exception in flight for ksymres_last_error(), and returns its negative errno value.
int report_current_exception() noexcept;

template <class Body>
int guarded(Body body) noexcept {
    try {
        return body();
    } catch (...) {
        return report_current_exception();
    }
}

inline void require(bool condition, const char *complaint) {
    if (!condition)
        throw Error(EINVAL, complaint);
}

// Accepts options from a program built against an older or a newer header.
template <class Options>
Options read_options(const Options *given) {
    Options options{};
    if (!given)
        return options;
    require(given->size >= sizeof given->size, "the size in the options is not set");
    const auto *bytes = reinterpret_cast<const char *>(given);
    const size_t known = std::min(given->size, sizeof options);
    if (std::any_of(bytes + known, bytes + given->size, [](char byte) { return byte != 0; }))
        throw Error(E2BIG, "an option is set that this version of libksymres does not have");
    std::memcpy(&options, given, known);
    return options;
}

} // namespace ksr
