// SPDX-License-Identifier: MIT
#include "oops/text/line_prefix.hpp"

#include "base/words.hpp"

namespace ksr {
namespace {

using namespace words;

// <4>, or dmesg -x's "kern  :warn  : ".
bool skip_level(string_view &text) {
    if (skip(text, "kern  :")) {
        take(text, [](char c) { return is_letter(c) || c == ' '; });
        return skip(text, ":");
    }
    return skip(text, "<") && take(text, is_digit).size() - 1 < 3 && skip(text, ">");
}

// [   12.345678], [Thu Mar  4 10:11:12 2021], [  +0.000004], [  T321] or [    C1].
bool skip_bracket(string_view &text) {
    const size_t end = text.starts_with('[') ? text.substr(0, 48).find(']') : npos;
    if (end == npos)
        return false;
    const string_view inside = trim(text.substr(1, end - 1));
    text.remove_prefix(end + 1);
    if (inside.starts_with('T') || inside.starts_with('C'))
        if (consists_of(inside.substr(1), is_digit))
            return true;
    const size_t mark = inside.find_first_of(".:");
    return mark != npos && mark != 0 && mark + 1 < inside.size() && is_digit(inside[mark - 1]) &&
           is_digit(inside[mark + 1]);
}

// [   12.345678], or dmesg -T's [Thu Mar  4 10:11:12 2021].
bool starts_with_dmesg_time(string_view text) {
    string_view rest = text;
    if (!skip_bracket(rest))
        return false;
    text = trim(text.substr(1, text.size() - rest.size() - 2));
    constexpr size_t ctime_length = 24;
    if (text.size() == ctime_length && is_letter(text[0]) && text[13] == ':')
        return true;
    return !take(text, is_digit).empty() && skip(text, ".") && text.size() == 6;
}

// 4,12,34567,-;
bool skip_record_header(string_view &text) {
    for (int field = 0; field < 3; ++field)
        if (take(text, is_digit).empty() || !skip(text, ","))
            return false;
    take(text, [](char c) { return c != ';' && c != ' '; });
    return skip(text, ";");
}

// Mar 04 10:11:12 hosta kernel:, with the date in any language and form.
bool skip_syslog_header(string_view &text) {
    const string_view start = text.substr(0, 120);
    const size_t colon = start.find(':'), tag = colon == npos ? npos : start.find("kernel:");
    if (tag == npos || (tag != 0 && (colon == 0 || !is_digit(start[colon - 1]))))
        return false;
    text.remove_prefix(tag + std::strlen("kernel:"));
    return true;
}

// 2021-03-04T10:11:12,123456+00:00
bool skip_iso_time(string_view &text) {
    if (text.size() < 19 || text[4] != '-' || text[10] != 'T' || text[13] != ':')
        return false;
    take(text, [](char c) { return !is_blank(c); });
    return true;
}

// How the lines of a report start. 9 stands for a hex number. Each has a colon.
constexpr string_view report_lines[] = {
    "WARNING: CPU:", "CPU: 9 PID:", "CPU: 9 UID:", "Modules linked in:", "Call Trace:",
    "Call trace:",   "RIP: 9:",     "pc : ",       "Code: 9 9 9 9 ",
};

bool starts_like(string_view text, string_view pattern) {
    return std::ranges::all_of(pattern, [&](char c) {
        return c == '9' ? !take(text, is_hex).empty() : skip(text, {&c, 1});
    });
}

// Where the kernel's own text starts, if the line is one of those above.
size_t start_of_report_line(string_view text) {
    constexpr size_t longest_prefix = 200;
    const string_view head = text.substr(0, longest_prefix);
    for (size_t colon = head.find(':'); colon != npos; colon = head.find(':', colon + 1))
        for (const string_view pattern : report_lines) {
            const size_t start = colon - pattern.find(':');
            if (start > colon || !starts_like(text.substr(start), pattern) ||
                (start != 0 && is_word(text[start - 1])))
                continue;
            // If a paste has lost its newlines, earlier frames are no prefix.
            const string_view prefix = text.substr(0, start);
            if (contains(prefix, "+0x") || contains(prefix, "[<"))
                return npos;
            // Nor is the rest of a timestamp or of a WARNING: that was wrapped.
            const bool is_rest = prefix.find(']') < prefix.find('[') ||
                                 (start != 0 && string_view("WARNING: ").ends_with(prefix));
            return is_rest ? npos : start;
        }
    return npos;
}

// A number, a word or one other character.
string_view take_token(string_view &text) {
    take(text, is_blank);
    if (!text.empty() && (is_digit(text[0]) || is_letter(text[0])))
        return is_digit(text[0]) ? take(text, is_digit) : take(text, is_letter);
    const string_view token = text.substr(0, 1);
    text.remove_prefix(token.size());
    return token;
}

// From line to line, a prefix keeps its punctuation. Its numbers and its padding change, and so may
// a word or two, such as the level or the month.
bool skip_alike(string_view &text, string_view prefix) {
    const size_t gap = take_back(prefix, is_blank).size();
    size_t tokens = 0, other_words = 0;
    for (; !prefix.empty(); ++tokens) {
        const string_view old = take_token(prefix), now = take_token(text);
        if (old == now || (!now.empty() && is_digit(old[0]) && is_digit(now[0])))
            continue;
        if (now.empty() || !is_letter(old[0]) || !is_letter(now[0]))
            return false;
        ++other_words;
    }
    for (size_t i = 0; i < gap && !text.empty() && is_blank(text[0]); ++i)
        text.remove_prefix(1);
    return other_words * 4 <= tokens;
}

} // namespace

string_view unquoted(string_view line) {
    // The rest of a wrapped [<ffffffff81234567>] is no quote.
    while (line.starts_with('>') && !line.starts_with(">]")) {
        line.remove_prefix(1);
        skip(line, " ");
    }
    return line;
}

bool has_printk_prefix(string_view line) {
    line = trim_front(unquoted(line));
    const auto has = [&](auto skip_prefix) {
        string_view rest = line;
        return skip_prefix(rest);
    };
    return has(skip_syslog_header) || has(skip_record_header) || has(skip_level) ||
           starts_with_dmesg_time(line);
}

Message message_of(string_view line) {
    Message message{unquoted(line), false};
    const auto take_stamp = [&](auto skip_stamp) {
        string_view rest = trim_front(message.text);
        if (!skip_stamp(rest))
            return false;
        skip(rest, " ");
        message = {rest, true};
        return true;
    };
    take_stamp(skip_syslog_header) || take_stamp(skip_record_header) || take_stamp(skip_iso_time);
    while (take_stamp(skip_bracket) || take_stamp(skip_level)) {
    }
    return message;
}

Message PrefixReader::read(string_view line) {
    const Message known = message_of(line);
    string_view text = known.text;
    if (const size_t start = start_of_report_line(text); start != npos) {
        learnt_ = trim_front(text.substr(0, start));
        lines_without_ = 0;
        return learnt_.empty() ? known : Message{text.substr(start), true, true};
    }
    // A few lines without it may be the pieces of a wrapped one.
    constexpr unsigned most_pieces = 4;
    if (learnt_.empty() || !skip_alike(text, learnt_)) {
        if (++lines_without_ == most_pieces)
            learnt_.clear();
        return known;
    }
    lines_without_ = 0;
    return {text, true, true};
}

} // namespace ksr
