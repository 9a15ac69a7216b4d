// SPDX-License-Identifier: MIT
#include "oops/text/json_tracker.hpp"

#include "base/input.hpp"
#include "base/words.hpp"
#include "oops/text/json_text.hpp"

namespace ksr {
namespace {

using namespace words;

constexpr auto is_opener_or_space = [](char c) { return c == '[' || c == '{' || is_space(c); };

// A string or a whole number. That rules out dmesg's "[   12.345678]" and ftrace's "{ ip: 1 }".
bool starts_first_value(std::string_view text) {
    if (take(text, is_digit).empty())
        return text.starts_with('"');
    take(text, [](char c) { return is_blank(c) || c == '\r' || c == ']'; });
    return text.empty() || text[0] == ',' || text[0] == '\n';
}

string_view after_openers(string_view text) {
    text = without_mark(text);
    take(text, is_opener_or_space);
    return text;
}

bool starts_container(std::string_view text) {
    text = trim_front(without_mark(text));
    return text.starts_with('{') || text.starts_with('[');
}

} // namespace

void JsonTracker::begin(std::string_view piece) {
    piece_ = piece;
    seen_ = string_end_ = line_end_ = 0;
    if (stream_is_json_)
        return;
    opened_ = opened_ || starts_container(piece);
    if (const std::string_view first = after_openers(piece); !first.empty())
        stream_is_json_ = opened_ && starts_first_value(first);
}

// A string that is not valid, or that the next piece continues, takes the rest of its line.
void JsonTracker::pass_string(string_view rest_of_line) {
    const auto length = in_string_ ? json_string_length(std::string("\"").append(rest_of_line))
                                   : json_string_length(rest_of_line);
    seen_ = string_end_ = seen_ + (length ? *length - in_string_ : rest_of_line.size());
    in_string_ = !length;
}

JsonTracker::Place JsonTracker::place_of(size_t position) {
    if (position < string_end_)
        return string;
    // A JSON string holds no newline, so only the position's own line matters.
    if (const size_t newline = piece_.substr(seen_, position - seen_).rfind('\n');
        newline != npos) {
        seen_ += newline + 1;
        at_line_start_ = true;
    }
    if (at_line_start_ && seen_ < piece_.size()) {
        const string_view start = piece_.substr(seen_, 80),
                          line = start.substr(0, start.find('\n'));
        line_is_json_ = starts_container(line) && after_openers(line).starts_with('"');
        at_line_start_ = in_string_ = false;
    }
    if (!line_is_json_ && !stream_is_json_.value_or(false)) {
        seen_ = position;
        return outside;
    }
    if (line_end_ <= seen_)
        line_end_ = std::min(piece_.find('\n', seen_), piece_.size());
    while (seen_ <= position && seen_ < line_end_) {
        if (in_string_ || piece_[seen_] == '"')
            pass_string(piece_.substr(seen_, line_end_ - seen_));
        else if (seen_ < position)
            ++seen_;
        else
            break;
    }
    return position < string_end_ ? string : value;
}

} // namespace ksr
