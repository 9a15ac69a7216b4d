// SPDX-License-Identifier: MIT
#pragma once

#include "oops/text/frame_scanner.hpp"
#include "oops/text/plain_text.hpp"

#include <deque>

namespace ksr {

// Turns text as people paste it into plain lines and their frames.
class LogReader {
public:
    // A line as the kernel or the tracer wrote it, without its newline.
    struct Line {
        std::string_view text;
        std::string_view message; // its end, after any prefix
        size_t frame_count = 0;
    };

    // A line of the input, or several if it was wrapped. Escapes can put many plain lines in one.
    struct Entry {
        enum Kind { text, json_object, json_member, too_long };
        std::string_view original; // with its newline
        Kind kind = text;
        size_t line_count = 0;
    };

    explicit LogReader(TargetQuery target = {}) : scanner(std::move(target)) {}

    // Takes whole lines, which must last until the next call. It empties `lines` and `frames`.
    void begin(std::string_view text);
    bool at_end() const { return original_.empty(); }
    // The input that next() has not yet given.
    std::string_view rest() const { return original_; }
    // Whether only one entry is left, and it ends as a wrapped line might: by any chance, or
    // likely.
    bool last_may_continue(bool by_any_chance) const;

    // Appends to `lines` and `frames`, whose views last until begin().
    Entry next();

    FrameScanner scanner;
    std::vector<Line> lines;
    std::vector<TextFrame> frames;

private:
    struct Extent {
        size_t plain;
        size_t original;
    };
    Extent next_extent() const;
    void scan_lines(std::string_view plain, Entry &entry);
    bool is_second_copy(std::string_view message);

    PlainText plain_;
    std::string_view text_;
    std::string_view original_; // what is left of each
    std::string_view undone_;
    size_t undone_size_ = 0;
    PlainText message_;
    std::deque<std::string> messages_; // from within JSON
    PrefixReader prefixes_;

    std::string last_message_;
    bool last_was_copy_ = false;
    bool last_had_frames_ = false;
    bool doubles_lines_ = false;
};

} // namespace ksr
