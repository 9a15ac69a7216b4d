// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"
#include "core/pattern.hpp"
#include "saved/snapshot/snapshot.hpp"

#include <cstdlib>

namespace fuzz {

inline void check(bool condition) {
    if (!condition)
        std::abort();
}

// Puts a map that a reader accepted to every use, and checks that a snapshot of it agrees.
inline void exercise(const ksr::KernelMap &map) {
    std::vector<uint64_t> addresses;
    ksr::Pattern("*").visit_matches(map, nullptr, [&](const ksymres_entry &entry) {
        addresses.insert(addresses.end(), {entry.address - 1, entry.address, entry.address + 9});
        return 0;
    });
    ksr::Pattern("vfs_read").visit_matches(map, nullptr, [](const ksymres_entry &) { return 0; });
    ksr::keep_hits(map, addresses);
    if (const auto table = map.images.empty() ? nullptr : map.images.front().to_buckets())
        for (ksr::Symbol symbol{}; const uint64_t address : addresses)
            check(!table->find(address, 0, symbol) || symbol.offset < symbol.size);

    const ksr::KernelMap copy =
        ksr::parse_snapshot(ksr::Bytes::from(ksr::serialize_snapshot(map)), "copy");
    const ksr::MapFinder finder(map);
    const ksr::MapFinder copys_finder(copy);
    for (const uint64_t address : addresses) {
        const ksr::Answer answer = finder.find(address);
        check(answer.status == KSYMRES_STATUS_UNKNOWN || answer.reach.contains(address));
        check(answer.name == copys_finder.find(address).name);
    }
}

// A reader may refuse its input, but what it accepts must work.
template <class Read>
int read_and_exercise(Read read) {
    ksr::KernelMap map;
    try {
        map = read();
    } catch (const ksr::Error &) {
        return 0;
    }
    exercise(map);
    return 0;
}

} // namespace fuzz
