// SPDX-License-Identifier: MIT
//
// The fields that both versions of the snapshot are made of.
#pragma once

#include "base/binary_cursor.hpp"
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
    explicit FieldReader(const Bytes &content)
        : cursor_(content.view, "a record"), owner_(content.owner) {}

    uint64_t number() { return cursor_.number<uint64_t>(); }
    Bytes blob() { return {cursor_.bytes(number()), owner_}; }
    std::string text() {
        const std::string_view value = cursor_.bytes(number());
        expect(value.find('\0') == std::string_view::npos, "a text has a NUL byte");
        return std::string(value);
    }
    Range range() { return {number(), number()}; }
    template <class Enum>
    Enum choice(Enum last) {
        const uint64_t value = number();
        expect(value <= static_cast<uint64_t>(last), "a field has a value that is not defined");
        return static_cast<Enum>(value);
    }
    template <class Read>
    auto list(Read read) {
        std::vector<decltype(read())> items;
        for (uint64_t count = number(); count != 0; --count)
            items.push_back(read());
        return items;
    }
    void finish() const { expect(cursor_.at_end(), "other bytes follow the last record"); }

private:
    static void expect(bool condition, const char *problem) {
        if (!condition)
            throw Error(EBADMSG, problem);
    }

    BinaryCursor cursor_;
    std::shared_ptr<const void> owner_;
};

void write_image(FieldWriter &out, const Image &image);
void write_span(FieldWriter &out, const Span &span);
void write_map(FieldWriter &out, const KernelMap &map);

// These throw EBADMSG.
Image read_image(FieldReader &in);
Span read_span(FieldReader &in);
KernelMap read_map(FieldReader &in);

} // namespace ksr
