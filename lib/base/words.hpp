// SPDX-License-Identifier: MIT
//
// Small steps through text.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <endian.h>
#include <string_view>

namespace ksr {

inline bool is_hex_digit(char c) {
    static constexpr auto table = [] {
        std::array<bool, 256> digits{};
        for (const char digit : std::string_view("0123456789abcdefABCDEF"))
            digits[digit] = true;
        return digits;
    }();
    return table[static_cast<uint8_t>(c)];
}

// Removes the next piece and its separator from the text.
inline std::string_view take_until(std::string_view &text, char separator) {
    const std::string_view piece = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
    return piece;
}

} // namespace ksr

namespace ksr::words {

using std::string_view;
inline constexpr size_t npos = string_view::npos;

inline constexpr auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
inline constexpr auto is_hex = [](char c) { return is_hex_digit(c); };
inline constexpr auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
inline constexpr auto is_word = [](char c) { return is_digit(c) || is_letter(c) || c == '_'; };
inline constexpr auto is_in_name = [](char c) { return is_word(c) || c == '.' || c == '$'; };
inline constexpr auto is_in_module = [](char c) { return is_word(c) || c == '-'; };
inline constexpr auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
inline constexpr auto is_space = [](char c) { return is_blank(c) || c == '\r' || c == '\n'; };

inline bool contains(string_view text, string_view part) {
    return text.find(part) != npos;
}

inline bool skip(string_view &text, string_view prefix) {
    const bool found = text.starts_with(prefix);
    text.remove_prefix(found ? prefix.size() : 0);
    return found;
}

inline bool skip_back(string_view &text, string_view suffix) {
    const bool found = text.ends_with(suffix);
    text.remove_suffix(found ? suffix.size() : 0);
    return found;
}

template <class Keep>
string_view take(string_view &text, Keep keep) {
    size_t length = 0;
    while (length < text.size() && keep(text[length]))
        ++length;
    const string_view taken(text.data(), length);
    text.remove_prefix(length);
    return taken;
}

template <class Keep>
string_view take_back(string_view &text, Keep keep) {
    size_t length = 0;
    while (length < text.size() && keep(text[text.size() - 1 - length]))
        ++length;
    text.remove_suffix(length);
    return {text.data() + text.size(), length};
}

inline string_view trim_front(string_view text) {
    take(text, is_space);
    return text;
}

inline string_view trim_back(string_view text) {
    take_back(text, is_space);
    return text;
}

inline string_view trim(string_view text) {
    return trim_front(trim_back(text));
}

// Also drops no-break spaces, which mail and web pages make of indentation.
inline string_view trim_pasted(string_view text) {
    constexpr string_view no_break_space = "\u00a0";
    while (!take(text, is_space).empty() || skip(text, no_break_space)) {
    }
    while (!take_back(text, is_space).empty() || skip_back(text, no_break_space)) {
    }
    return text;
}

// Takes the first word and the space on both sides of it. Empty if there is none.
inline string_view take_word(string_view &text) {
    take(text, is_space);
    const string_view word = take(text, [](char c) { return !is_space(c); });
    take(text, is_space);
    return word;
}

inline string_view take_last_word(string_view &text) {
    take_back(text, is_space);
    const string_view word = take_back(text, [](char c) { return !is_space(c); });
    take_back(text, is_space);
    return word;
}

template <class Keep>
bool consists_of(string_view text, Keep keep) {
    return !take(text, keep).empty() && text.empty();
}

// Takes a line and its end. Some serial consoles and old editors end one with a carriage return.
inline string_view take_any_line(string_view &text, bool may_have_returns = true) {
    constexpr size_t reach = 4096;
    size_t end = text.substr(0, reach).find('\n');
    const size_t carriage =
        may_have_returns ? text.substr(0, std::min(end, reach)).find('\r') : npos;
    if (carriage != npos && text.find_first_not_of('\r', carriage) != end)
        end = carriage;
    else if (end == npos)
        end = text.find('\n');
    const string_view line = text.substr(0, end == npos ? end : end + 1);
    text.remove_prefix(line.size());
    return line;
}

inline string_view without_newline(string_view line) {
    take_back(line, [](char c) { return c == '\r' || c == '\n'; });
    return line;
}

using Lanes = uint8_t __attribute__((vector_size(16)));
using SignedLanes = int8_t __attribute__((vector_size(16)));

// Processors compare signed bytes in one step.
inline auto in_range(Lanes bytes, uint8_t first, uint8_t last) {
    const Lanes moved = bytes + static_cast<uint8_t>(0x80 - first);
    return std::bit_cast<SignedLanes>(moved) < static_cast<int8_t>(last - first - 0x7f);
}

// Finds rare patterns of up to four bytes, sixteen positions at a time. `test` gets the bytes at
// each position and at the three after it, with zeros past the end, and returns a vector
// comparison.
template <class Test, class Visit>
void for_each_match(string_view text, Test test, Visit visit) {
    std::array<char, sizeof(Lanes) + 3> last{};
    for (size_t at = 0; at < text.size(); at += sizeof(Lanes)) {
        const char *bytes = text.data() + at;
        if (text.size() - at < last.size()) [[unlikely]] {
            last = {};
            text.copy(last.data(), last.size(), at);
            bytes = last.data();
        }
        const auto lanes = [&](size_t offset) {
            Lanes loaded;
            std::memcpy(&loaded, bytes + offset, sizeof loaded);
            return loaded;
        };
        const auto hits =
            std::bit_cast<std::array<uint64_t, 2>>(test(lanes(0), lanes(1), lanes(2), lanes(3)));
        if ((hits[0] | hits[1]) == 0) [[likely]]
            continue;
        for (size_t half = 0; half < hits.size(); ++half)
            for (uint64_t bits = le64toh(hits[half]) & 0x0101010101010101; bits; bits &= bits - 1)
                if (const size_t position = at + 8 * half + std::countr_zero(bits) / 8;
                    position < text.size())
                    visit(position);
    }
}

} // namespace ksr::words
