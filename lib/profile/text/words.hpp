// SPDX-License-Identifier: MIT
#pragma once

#include "base/words.hpp"

namespace ksr {

// Mail and web pages turn indentation into no-break spaces.
inline std::string_view trimmed(std::string_view text) {
    constexpr std::string_view no_break_space = "\xc2\xa0";
    while (!text.empty() && (words::is_space(text.front()) || text.starts_with(no_break_space)))
        text.remove_prefix(words::is_space(text.front()) ? 1 : no_break_space.size());
    while (!text.empty() && (words::is_space(text.back()) || text.ends_with(no_break_space)))
        text.remove_suffix(words::is_space(text.back()) ? 1 : no_break_space.size());
    return text;
}

// These two take trimmed text, and leave it so.
inline std::string_view take_word(std::string_view &text) {
    const std::string_view word(text.begin(), std::ranges::find_if(text, words::is_space));
    text = trimmed(text.substr(word.size()));
    return word;
}

inline std::string_view take_last_word(std::string_view &text) {
    const std::string_view word = text.substr(text.find_last_of(" \t") + 1);
    text = trimmed(text.substr(0, text.size() - word.size()));
    return word;
}

// BCC lets Python's b'name' through.
inline std::string_view without_bytes_notation(std::string_view text) {
    const bool is_wrapped = text.size() > 3 && text.starts_with("b'") && text.ends_with('\'');
    return is_wrapped ? text.substr(2, text.size() - 3) : text;
}

} // namespace ksr
