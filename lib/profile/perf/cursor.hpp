// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"

#include <cstdint>
#include <cstring>

namespace ksr {

[[noreturn]] inline void refuse_damaged() {
    throw Error(EBADMSG, "it is cut short or damaged");
}

// Takes values from the front of some bytes of a perf.data file, and never reads past their end.
class Cursor {
public:
    explicit Cursor(std::string_view bytes) : rest_(bytes) {}

    bool at_end() const { return rest_.empty(); }
    size_t left() const { return rest_.size(); }

    std::string_view take(uint64_t count, size_t each = 1) {
        if (count > rest_.size() / each)
            refuse_damaged();
        const std::string_view taken = rest_.substr(0, count * each);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    template <class T>
    T take() {
        T value;
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
        return value;
    }

    uint64_t take_word() { return take<uint64_t>(); }
    void skip_words(uint64_t count) { take(count, sizeof(uint64_t)); }

    // All that is left, up to its first NUL.
    std::string_view take_text() {
        const std::string_view text = take(rest_.size());
        return text.substr(0, text.find('\0'));
    }

    // Text behind its padded length, as the features have it.
    std::string_view take_counted_text() { return Cursor(take(take<uint32_t>())).take_text(); }

private:
    std::string_view rest_;
};

} // namespace ksr
