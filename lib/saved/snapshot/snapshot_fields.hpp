// SPDX-License-Identifier: MIT
//
// The fields that both versions of the snapshot are made of.
#pragma once

#include "base/error.hpp"
#include "base/little_endian.hpp"
#include "core/kernel_map.hpp"

namespace ksr {

constexpr std::string_view snapshot_magic = "KSYMSNAP";

class FieldWriter {
public:
    void number(uint64_t value) {
        bytes_.append(8, '\0');
        store_le(&bytes_[bytes_.size() - 8], value);
    }
    void text(std::string_view value) {
        number(value.size());
        bytes_ += value;
    }
    void range(Range value) {
        number(value.start);
        number(value.size);
    }
    void optional(std::optional<uint64_t> value) {
        number(value.has_value());
        number(value.value_or(0));
    }
    template <class T, class Write>
    void list(const std::vector<T> &items, Write write) {
        number(items.size());
        for (const T &item : items)
            write(item);
    }
    const std::string &bytes() const { return bytes_; }

private:
    std::string bytes_;
};

class FieldReader {
public:
    explicit FieldReader(Bytes content) : rest_(std::move(content)) {}

    uint64_t number() { return load_le<uint64_t>(take(8).view.data()); }
    Bytes blob() { return take(number()); }
    std::string text() {
        const std::string_view value = blob().view;
        expect(value.find('\0') == std::string_view::npos);
        return std::string(value);
    }
    Range range() { return {number(), number()}; }
    std::optional<uint64_t> optional() {
        const bool present = number() != 0;
        const uint64_t value = number();
        return present ? std::optional(value) : std::nullopt;
    }
    template <class Enum>
    Enum choice(Enum last) {
        const uint64_t value = number();
        expect(value <= static_cast<uint64_t>(last));
        return static_cast<Enum>(value);
    }
    template <class Read>
    auto list(Read read) {
        std::vector<decltype(read())> items;
        for (uint64_t count = number(); count != 0; --count)
            items.push_back(read());
        return items;
    }
    void finish() const { expect(rest_.view.empty()); }

private:
    static void expect(bool condition) {
        if (!condition)
            throw Error(EBADMSG, "its records do not add up");
    }
    Bytes take(uint64_t size) {
        expect(size <= rest_.view.size());
        Bytes taken = rest_.slice(0, size);
        rest_.view.remove_prefix(size);
        return taken;
    }

    Bytes rest_;
};

void write_image(FieldWriter &out, const Image &image);
void write_span(FieldWriter &out, const Span &span);
void write_map(FieldWriter &out, const KernelMap &map);

// These throw EBADMSG.
Image read_image(FieldReader &in);
Span read_span(FieldReader &in);
KernelMap read_map(FieldReader &in);

} // namespace ksr
