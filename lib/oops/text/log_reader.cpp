// SPDX-License-Identifier: MIT
#include "oops/text/log_reader.hpp"

#include "base/input.hpp"
#include "base/number.hpp"
#include "base/words.hpp"

namespace ksr {
namespace {

using namespace words;

// Takes a JSON string, and returns what is between its quotes.
string_view take_string(string_view &text) {
    size_t end = 1;
    while (end < text.size() && text[end] != '"')
        end += text[end] == '\\' ? 2 : 1;
    const string_view inside = text.substr(1, end - 1);
    text.remove_prefix(std::min(end + 1, text.size()));
    return inside;
}

// The journal writes a message that has control characters as a list of bytes.
std::string from_bytes(string_view list) {
    std::string text;
    while (const auto byte = take_number(list = trim_front(list))) {
        text += static_cast<char>(*byte);
        skip(list = trim_front(list), ",");
    }
    return text;
}

// The message of a journal or a log collector. Failing that, any string that may hold a frame: a
// stack is a key in bpftrace's JSON.
std::vector<std::string> texts_in(string_view json) {
    constexpr std::array keys{"MESSAGE", "message", "msg", "log", "line"};
    std::vector<std::string> texts;
    for (size_t quote = 0; (quote = json.find('"')) != npos;) {
        json.remove_prefix(quote);
        const string_view text = take_string(json);
        string_view value = trim_front(json);
        if (skip(value, ":") && std::ranges::find(keys, text) != keys.end()) {
            if ((value = trim_front(value)).starts_with('"'))
                return {std::string(take_string(value))};
            if (skip(value, "["))
                return {from_bytes(value)};
        }
        if (contains(text, "+") || contains(text, "\\u002b") || contains(text, "\\n"))
            texts.emplace_back(text);
    }
    return texts;
}

LogReader::Entry::Kind kind_of(string_view body) {
    body = trim(without_mark(body));
    // journalctl's json-seq and json-sse.
    skip(body, "\x1e") || skip(body, "data: ");
    if (skip(body, "{"))
        return trim_front(body).starts_with('"') ? LogReader::Entry::json_object
                                                 : LogReader::Entry::text;
    if (!body.starts_with('"'))
        return LogReader::Entry::text;
    take_string(body);
    return trim_front(body).starts_with(':') ? LogReader::Entry::json_member
                                             : LogReader::Entry::text;
}

} // namespace

void LogReader::begin(string_view text) {
    text_ = original_ = text;
    undone_ = plain_.undo(text);
    undone_size_ = undone_.size();
    lines.clear();
    frames.clear();
    messages_.clear();
}

// An entry ends at a newline that is one in both texts.
LogReader::Extent LogReader::next_extent() const {
    const size_t plain_start = undone_size_ - undone_.size();
    const size_t original_start = text_.size() - original_.size();
    for (string_view rest = undone_; !rest.empty();) {
        const char last = take_any_line(rest).back();
        const size_t length = undone_.size() - rest.size();
        const size_t end = plain_.end_of(plain_start + length - 1);
        if ((last == '\n' || last == '\r') && text_[end - 1] == last)
            return {length, end - original_start};
    }
    return {undone_.size(), original_.size()};
}

bool LogReader::last_may_continue(bool by_any_chance) const {
    if (original_.size() > FrameScanner::longest_line || next_extent().original != original_.size())
        return false;
    if (by_any_chance || without_newline(original_).ends_with('='))
        return !trim_back(original_).ends_with("==") || by_any_chance;
    // An offset at the very end of an indented or stamped line, or an open bracket after one.
    string_view line = without_newline(undone_);
    const size_t plus = line.rfind("+0");
    if (plus == npos || !(is_blank(line[0]) || contains(line.substr(0, plus), " ")))
        return false;
    line.remove_prefix(plus);
    const size_t size = line.find("/0x");
    return (size == npos ? !contains(line, " ") : size + 3 == line.size()) ||
           (contains(line, "[") && !contains(line, "]"));
}

void LogReader::scan_lines(string_view plain, Entry &entry) {
    do {
        const string_view line = without_newline(take_any_line(plain));
        const size_t known = frames.size();
        if (line.size() <= FrameScanner::longest_line)
            scanner.scan(line, frames);
        else if (contains(line, "+0x") && entry.kind == Entry::text)
            entry.kind = Entry::too_long;
        lines.push_back({line, frames.size() - known});
        ++entry.line_count;
    } while (!plain.empty());
}

void LogReader::scan_json(string_view body, Entry &entry) {
    for (const std::string &text : texts_in(body))
        scan_lines(messages_.emplace_back(message_.undo(text)), entry);
}

LogReader::Entry LogReader::next() {
    const Extent extent = next_extent();
    Entry entry{original_.substr(0, extent.original)};
    entry.kind = kind_of(entry.original);
    if (entry.kind == Entry::text)
        scan_lines(undone_.substr(0, extent.plain), entry);
    else
        scan_json(entry.original, entry);
    original_.remove_prefix(extent.original);
    undone_.remove_prefix(extent.plain);
    return entry;
}

} // namespace ksr
