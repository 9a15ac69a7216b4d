// SPDX-License-Identifier: MIT
#include "oops/text/json_tracker.hpp"

#include <algorithm>

namespace ksr {
namespace {

std::string_view after_any(std::string_view text, std::string_view characters) {
    return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

constexpr std::string_view blanks = " \t\r\n\xef\xbb\xbf";
constexpr std::string_view blanks_and_openers = " \t\r\n\xef\xbb\xbf[{";

// A string or a whole number. That rules out dmesg's "[   12.345678]" and ftrace's "{ ip: 1 }".
bool starts_first_value(std::string_view text) {
    const std::string_view after_number = after_any(text, "0123456789");
    if (after_number.size() == text.size())
        return text.starts_with('"');
    const std::string_view next = after_any(after_number, " \t\r]");
    return next.empty() || next[0] == ',' || next[0] == '\n';
}

bool starts_container(std::string_view text) {
    text = after_any(text, blanks);
    return text.starts_with('{') || text.starts_with('[');
}

} // namespace

void JsonTracker::begin(std::string_view piece) {
    piece_ = piece;
    seen_ = 0;
    if (stream_is_json_)
        return;
    opened_ = opened_ || starts_container(piece);
    if (const std::string_view first = after_any(piece, blanks_and_openers); !first.empty())
        stream_is_json_ = opened_ && starts_first_value(first);
}

JsonTracker::Place JsonTracker::place_of(size_t position) {
    // A JSON string holds no newline, so only the position's own line matters.
    if (const size_t newline = piece_.substr(seen_, position - seen_).rfind('\n');
        newline != std::string_view::npos) {
        seen_ += newline + 1;
        at_line_start_ = true;
    }
    if (at_line_start_ && seen_ < piece_.size()) {
        const std::string_view line = piece_.substr(seen_, 80);
        line_is_json_ = starts_container(line) && after_any(line, " \t[{").starts_with('"');
        at_line_start_ = in_string_ = escaped_ = false;
    }
    const bool is_json = line_is_json_ || stream_is_json_.value_or(false);
    for (; is_json && seen_ < position; ++seen_) {
        in_string_ ^= piece_[seen_] == '"' && !escaped_;
        escaped_ = piece_[seen_] == '\\' && !escaped_;
    }
    seen_ = position;
    return !is_json ? outside : in_string_ ? string : value;
}

} // namespace ksr
