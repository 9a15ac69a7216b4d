// SPDX-License-Identifier: MIT
#pragma once

#include "base/byte_order.hpp"
#include "base/error.hpp"

#include <string_view>
#include <type_traits>
#include <utility>

namespace ksr {

// Takes values from the front of binary data. It throws EBADMSG rather than read past the end.
class BinaryCursor {
public:
    BinaryCursor() = default;
    // `what` is a literal that names the data in a message, such as "a line program".
    BinaryCursor(std::string_view bytes, const char *what, std::endian order = std::endian::little)
        : at_(bytes.data()), end_(at_ + bytes.size()), what_(what), order_(order) {}

    const char *position() const { return at_; }
    size_t left() const { return end_ - at_; }
    bool at_end() const { return at_ == end_; }
    std::string_view rest() const { return {at_, left()}; }
    std::endian order() const { return order_; }

    // Returns the start of what was skipped.
    const char *skip(uint64_t size) {
        if (size > left()) [[unlikely]]
            fail_cut_short(what_);
        return std::exchange(at_, at_ + size);
    }
    std::string_view bytes(uint64_t size) { return {skip(size), size}; }
    // An array. The product of the two cannot overflow.
    std::string_view bytes(uint64_t count, size_t each) {
        uint64_t size = 0;
        return bytes(__builtin_mul_overflow(count, each, &size) ? UINT64_MAX : size);
    }
    // A cursor over the next bytes.
    BinaryCursor take(uint64_t size) { return {bytes(size), what_, order_}; }

    uint8_t byte() { return *skip(1); }
    template <std::unsigned_integral T>
    T number() {
        return load_in_order<T>(skip(sizeof(T)), order_);
    }
    // An unsigned number of up to 8 bytes.
    uint64_t fixed(size_t size) {
        if (size == 4)
            return number<uint32_t>();
        if (size == 8)
            return number<uint64_t>();
        const char *start = skip(size);
        uint64_t value = 0;
        for (size_t i = 0; i < size; ++i)
            value = value << 8 |
                    static_cast<uint8_t>(start[order_ == std::endian::big ? i : size - 1 - i]);
        return value;
    }
    // A struct in this machine's own layout and byte order.
    template <class T>
    requires std::is_trivially_copyable_v<T> T native() {
        T value;
        std::memcpy(&value, skip(sizeof value), sizeof value);
        return value;
    }

    uint64_t uleb() {
        uint64_t value = byte();
        if (value < 0x80) [[likely]]
            return value;
        value &= 0x7f;
        for (unsigned shift = 7;; shift += 7) {
            const uint64_t next = byte();
            value |= (next & 0x7f) << shift % 64;
            if (next < 0x80)
                return value;
        }
    }
    // In two's complement, so that sums wrap.
    uint64_t sleb() {
        const char *start = at_;
        const uint64_t value = uleb();
        const size_t bits = 7 * (at_ - start);
        return bits < 64 && (at_[-1] & 0x40) ? value | ~uint64_t{0} << bits : value;
    }

    // Takes the text and the NUL that must end it.
    std::string_view text() {
        const std::string_view taken = bytes(rest().find('\0'));
        ++at_;
        return taken;
    }
    // Takes a field of that size, and returns what comes before its first NUL.
    std::string_view padded_text(uint64_t size) {
        const std::string_view field = bytes(size);
        return field.substr(0, field.find('\0'));
    }

private:
    [[noreturn, gnu::cold, gnu::noinline]] static void fail_cut_short(const char *what) {
        throw Error(EBADMSG, std::string(what) + " is cut short or damaged");
    }

    const char *at_ = nullptr;
    const char *end_ = nullptr;
    const char *what_ = "the data";
    std::endian order_ = std::endian::little;
};

} // namespace ksr
