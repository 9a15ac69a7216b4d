// SPDX-License-Identifier: MIT
#include "oops/text/log_reader.hpp"

#include "base/words.hpp"
#include "oops/text/json_text.hpp"

#include <utility>

namespace ksr {

using namespace words;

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

// A kernel with two consoles on one port writes every line twice. Recursion repeats frames too, so
// only a line that is no frame can show the doubling, which lasts until a line comes alone.
bool LogReader::is_second_copy(string_view message) {
    if (message.empty())
        return false;
    // A profiler indents even the frames that cannot be read.
    const auto is_no_frame = [&] {
        return !last_had_frames_ && !message.starts_with("  ") && !message.starts_with('\t') &&
               message.find_first_of(":<") != npos;
    };
    if (!last_was_copy_ && message == last_message_ && (doubles_lines_ || is_no_frame()))
        return doubles_lines_ = last_was_copy_ = true;
    doubles_lines_ &= std::exchange(last_was_copy_, false);
    last_message_ = message;
    return false;
}

void LogReader::scan_lines(string_view plain, Entry &entry) {
    do {
        const string_view line = without_newline(take_any_line(plain));
        const size_t known = frames.size();
        Message message{line};
        if (line.size() <= FrameScanner::longest_line) {
            message = prefixes_.read(line);
            if (is_second_copy(message.text))
                continue;
            scanner.scan(line, message, frames);
            last_had_frames_ = frames.size() != known;
        } else if (contains(line, "+0x") && entry.kind == Entry::text) {
            entry.kind = Entry::too_long;
        }
        lines.push_back({line, message.text, frames.size() - known});
        ++entry.line_count;
    } while (!plain.empty());
}

LogReader::Entry LogReader::next() {
    const Extent extent = next_extent();
    Entry entry{original_.substr(0, extent.original)};
    const std::optional<JsonLine> json = read_json_line(entry.original);
    if (json)
        entry.kind = json->is_object ? Entry::json_object : Entry::json_member;
    // Broken JSON is searched as text, so that its frames are at least counted.
    if (json && (json->is_whole || !json->texts.empty()))
        for (const std::string &text : json->texts)
            scan_lines(messages_.emplace_back(message_.undo(text)), entry);
    else
        scan_lines(undone_.substr(0, extent.plain), entry);
    original_.remove_prefix(extent.original);
    undone_.remove_prefix(extent.plain);
    return entry;
}

} // namespace ksr
