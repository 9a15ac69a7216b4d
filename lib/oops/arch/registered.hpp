// SPDX-License-Identifier: MIT
#pragma once

namespace ksr {

// A global of this type adds its entry to a list, so an architecture needs no line in any other
// file. This folder is one compilation unit, so the linker cannot leave an entry out.
template <class Entry>
struct Registered {
    explicit Registered(const Entry &added) noexcept : entry(added), next(first) { first = this; }
    Registered(const Registered &) = delete;
    Registered &operator=(const Registered &) = delete;

    static inline const Registered *first = nullptr;
    const Entry entry;
    const Registered *next;
};

} // namespace ksr
