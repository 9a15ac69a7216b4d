// SPDX-License-Identifier: MIT
#pragma once

#include "base/file.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ksr {

// The memory of a kernel: a running one, or one in a dump. Words are in that kernel's byte order.
class KernelMemory {
public:
    virtual ~KernelMemory() = default;

    // False if any of it cannot be read. No address can do harm.
    virtual bool read(uint64_t address, void *buffer, size_t size) = 0;

    // Of a core symbol, with the slide. Zero if there is none, as for data without KALLSYMS_ALL.
    virtual uint64_t address_of(std::string_view name) = 0;

    template <class T>
    std::optional<T> read_as(uint64_t address) {
        T value;
        return read(address, &value, sizeof value) ? std::optional(value) : std::nullopt;
    }

    std::optional<std::string> read_bytes(uint64_t address, size_t size) {
        std::string bytes;
        bytes.reserve(size);
        prefer_huge_pages(bytes.data(), size);
        bytes.resize(size);
        return read(address, bytes.data(), size) ? std::optional(std::move(bytes)) : std::nullopt;
    }
};

} // namespace ksr
