// SPDX-License-Identifier: MIT
#pragma once

#include <bitset>
#include <cstdint>
#include <string>

namespace ksr {

// A set of names that looks only at their first bytes, up to any dot. It rules out most names of a
// table before they are measured and hashed.
class NameFilter {
public:
    void add(std::string_view name) { bits_.set(slot_of(std::string(name).c_str())); }
    bool may_contain(const char *name) const { return bits_[slot_of(name)]; }

private:
    static constexpr size_t slots = 1 << 14;

    static size_t slot_of(const char *name) {
        size_t hash = 0;
        for (size_t i = 0; i < 8 && name[i] != '\0' && name[i] != '.'; ++i)
            hash = hash * 31 + static_cast<uint8_t>(name[i]);
        return hash % slots;
    }

    std::bitset<slots> bits_;
};

} // namespace ksr
