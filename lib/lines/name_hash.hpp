// SPDX-License-Identifier: MIT
#pragma once

#include "base/checksum.hpp"

namespace ksr {

// Some kernels hide the suffixes that link-time optimisation and control-flow integrity add.
inline std::string_view without_suffix(std::string_view name) {
    constexpr size_t cfi_suffix = 33;
    name = name.substr(0, name.find(".llvm."));
    if (name.size() > cfi_suffix && name[name.size() - cfi_suffix] == '$')
        name.remove_suffix(cfi_suffix);
    return name;
}

// A name's place in a SymbolMap's table. Each entry there is a symbol's index, below the tag.
class NameHash {
public:
    static constexpr uint32_t index_mask = (1U << 24) - 1;

    explicit NameHash(std::string_view name) : bits_(checksum(without_suffix(name))) {}

    uint32_t bucket(uint64_t bucket_count) const {
        return (bits_ & index_mask) * bucket_count >> 24;
    }
    uint32_t tag() const { return bits_ & ~index_mask; }

private:
    uint32_t bits_;
};

} // namespace ksr
