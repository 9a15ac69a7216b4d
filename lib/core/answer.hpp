// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <ksymres/ksymres.h>
#include <optional>
#include <string_view>

namespace ksr {

using Symbol = ksymres_symbol;

struct Range {
    uint64_t start = 0;
    uint64_t size = 0;

    static Range between(uint64_t start, uint64_t end) {
        return {start, end > start ? end - start : 0};
    }
    uint64_t end() const { return start + size; }
    bool contains(uint64_t address) const { return address - start < size; }
    Range clipped_to(Range other) const {
        return between(start > other.start ? start : other.start,
                       end() < other.end() ? end() : other.end());
    }
};

// The smallest page of any architecture. No such page holds parts of two module regions.
constexpr uint64_t page_size = 4096;

inline Range page_of(uint64_t address) {
    return {address & ~(page_size - 1), page_size};
}

enum class Lifetime : uint8_t {
    call,    // may change with no notice
    modules, // until the generation of the modules changes
    bpf,     // likewise for BPF code
    forever,
};

// What a source says of one address. The strings last until the source's next call.
struct Answer {
    ksymres_status status = KSYMRES_STATUS_UNKNOWN;
    std::string_view name;
    std::string_view module;
    uint64_t start = 0;
    std::optional<uint64_t> size;
    // Every address in here gets this same answer. Empty if the answer is not worth keeping.
    Range reach;
    Lifetime lifetime = Lifetime::call;
    uint64_t generation = 0; // for that lifetime, from before the kernel was asked
    bool freed = false;      // as KSYMRES_SYMBOL_FREED
    // The name is likely but not proven. The Resolver gives it only to a caller who wants guesses.
    bool guessed = false;
    // Null, or a literal that says why the address is unknown or its name is only a guess. It
    // follows "ADDRESS is unknown: ".
    const char *reason = nullptr;

    static Answer unknown(const char *reason) { return {.reason = reason}; }
    uint16_t symbol_flags() const {
        return (size ? 0 : KSYMRES_SYMBOL_NO_SIZE) | (freed ? KSYMRES_SYMBOL_FREED : 0) |
               (guessed ? KSYMRES_SYMBOL_GUESSED : 0);
    }
};

} // namespace ksr
