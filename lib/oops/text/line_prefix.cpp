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

} // namespace

string_view unquoted(string_view line) {
    // The rest of a wrapped [<ffffffff81234567>] is no quote.
    while (line.starts_with('>') && !line.starts_with(">]")) {
        line.remove_prefix(1);
        skip(line, " ");
    }
    return line;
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

} // namespace ksr
