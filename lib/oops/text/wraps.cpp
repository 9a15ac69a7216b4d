// SPDX-License-Identifier: MIT
//
// Puts together the frames that a terminal or a mail program broke across lines. A label that was
// parted from its frame is left to FrameScanner.
#include "base/words.hpp"
#include "oops/text/line_prefix.hpp"
#include "oops/text/plain_text.hpp"
#include "oops/text/report_wraps.hpp"

namespace ksr {
namespace {

using namespace words;

constexpr auto is_in_frame = [](char c) { return is_in_name(c) || c == '+' || c == '/'; };

// The lines, split around the words that meet at the break.
struct Break {
    string_view above, tail; // `above` ends before `tail`
    string_view head, below; // `below` starts after `head`
    string_view indentation; // before `head`
};

// Whether the text after a name is +0x17/0x90 (whole), or could become that.
enum class Numbers { no, partial, unsized, whole };
Numbers read_numbers(string_view text) {
    constexpr size_t most_digits = 7;
    for (const string_view lead : {"+0x", "/0x"}) {
        if (lead.starts_with(text))
            return text.empty() ? Numbers::unsized : Numbers::partial;
        if (!skip(text, lead) || take(text, is_hex).size() - 1 >= most_digits)
            return Numbers::no;
    }
    return text.empty() ? Numbers::whole : Numbers::no;
}

// Whether only a module, a file or a mark follows.
bool ends_frame(string_view rest) {
    rest = trim(rest);
    return rest.empty() || contains("[(<),'", rest.substr(0, 1));
}

// foo+0xc, and then 7/0xf0.
Separator within_numbers(const Break &at) {
    const size_t plus = at.tail.find('+');
    const bool is_name = plus == npos ? at.head.starts_with('+') : plus != 0;
    if (!is_name || at.head.empty() || at.tail.empty())
        return std::nullopt;
    const std::string numbers =
        std::string(plus == npos ? "" : at.tail.substr(plus)).append(at.head);
    const Numbers kind = read_numbers(numbers);
    if (kind == Numbers::whole && (contains(at.head, "x") || contains(at.head, "/")))
        return "";
    // Digits alone may be a count, which BCC indents.
    const bool is_decimal = numbers.size() < 7 && consists_of(numbers.substr(1), is_digit);
    return (kind != Numbers::no || is_decimal) && at.indentation.empty() && ends_frame(at.below)
               ? Separator("")
               : std::nullopt;
}

// foo+0x17/0x90, and then [zed], (P) or perf's (file).
Separator before_suffix(const Break &at) {
    string_view below = at.below;
    if (!at.head.empty() || below.size() < 2)
        return std::nullopt;
    // ARM has the name in brackets, after its address.
    if (at.above.ends_with(">]") && at.tail.empty() && below[0] == '(' && is_in_name(below[1]))
        return " ";
    const bool is_file = below.starts_with("([") || below.starts_with("(/") || below == "(";
    if (is_file || below.starts_with("(P)") || below.starts_with("(0x") || below.starts_with("<ff"))
        return contains(at.above, "+") || contains(at.tail, "+") || is_file ? Separator(" ")
                                                                            : std::nullopt;
    if (!skip(below, "[") || !contains(at.tail, "+") || at.indentation.size() > 1)
        return std::nullopt;
    const string_view module = take(below, is_in_module);
    if (module.empty() || module == "unknown" || (module.size() > 3 && consists_of(module, is_hex)))
        return std::nullopt;
    if (skip(below, " "))
        take(below, is_hex);
    return below.empty() || (skip(below, "]") && ends_frame(below) && !contains(below, "["))
               ? Separator(" ")
               : std::nullopt;
}

// foo+0x17/0x90 [ze, and then d].
Separator within_brackets(string_view above, const Break &at) {
    const size_t last = above.find_last_of("[]()");
    if (last == npos || at.indentation.size() > 1)
        return std::nullopt;
    const string_view inside = above.substr(last + 1);
    const size_t next = at.below.find_first_of("[]()");
    const char closer = next == npos ? '\0' : at.below[next];
    if (above[last] == '(') {
        const bool follows_frame = contains(above, "+") || above.substr(0, last).ends_with(">] ");
        return inside.starts_with('/') || (inside.empty() && at.below.starts_with("[k")) ||
                       (follows_frame && closer == ')')
                   ? Separator("")
                   : std::nullopt;
    }
    if (above[last] == ']')
        return inside.empty() && at.head.empty() && at.below.starts_with(')') ? Separator("")
                                                                              : std::nullopt;
    if (above[last] != '[' || closer != ']')
        return std::nullopt;
    constexpr size_t build_id_digits = 40;
    return at.head.size() == build_id_digits && !inside.ends_with(' ') ? " " : "";
}

// ffffffff81, and then 234567.
Separator within_address(const Break &at) {
    string_view tail = at.tail;
    if (!at.indentation.empty() || tail.size() + at.head.size() < 16 ||
        tail.size() + at.head.size() > 20 || at.head.empty() || tail.empty())
        return std::nullopt;
    const std::string whole = std::string(tail).append(at.head);
    string_view digits = whole;
    skip(digits, "0x");
    const bool is_address =
        digits.size() == 16
            ? digits.starts_with("ffff") && consists_of(digits, is_hex)
            : digits.size() == 20 && digits.starts_with("1844") && consists_of(digits, is_digit);
    return is_address ? Separator("") : std::nullopt;
}

bool ends_in_address(string_view text) {
    skip_back(text, "]");
    skip_back(text, ">");
    const size_t digits = take_back(text, is_hex).size();
    return digits == 16 || (digits == 8 && text.ends_with('<'));
}

// Whether the next word after this would be a frame.
bool expects_frame(string_view before) {
    const bool has_gap = before.empty() || is_blank(before.back());
    before = trim(before);
    if (!has_gap)
        return before.ends_with("0010:") || before.ends_with('=') || before.ends_with('(');
    if (before.empty() || ends_in_address(before) ||
        contains("?:>", before.substr(before.size() - 1)))
        return !before.ends_with("Comm:") && !before.ends_with(" in:");
    const string_view word = take_back(before, is_word);
    // The last break may have been within that word.
    const auto is_label = [&](string_view label) {
        return before.empty() ? label.ends_with(word) : label == word;
    };
    return is_label("in") || is_label("at") || is_label("from") ||
           (before.ends_with(':') && consists_of(word, is_digit) && contains(before, "WARNING"));
}

// ksys_wr, and then ite+0xc7/0xf0; or an address, and then its name.
Separator before_name(string_view above, const Break &at) {
    const size_t plus = at.head.find('+');
    const string_view next = trim_front(at.below);
    const bool is_from_perf = next.starts_with("([") || next.starts_with("(/");
    // A long name can fill a whole line.
    const bool is_middle = at.below.empty() && at.head.size() >= 20 && contains(at.head, "_");
    if (at.indentation.size() > 1 || at.head.empty() || contains(at.tail, "+") ||
        (plus == npos ? !is_from_perf && !is_middle : plus == 0))
        return std::nullopt;
    const Message message = message_of(above);
    if (string_view text = trim_back(message.text); ends_in_address(text)) {
        take_back(text, [](char c) { return !is_blank(c); });
        // A line of registers ends in an address too.
        const bool is_alone = trim(text).empty() && (message.is_stamped || !text.empty());
        return is_alone || trim_back(text).ends_with(']') || above.ends_with(']') ? Separator(" ")
                                                                                  : std::nullopt;
    }
    const bool is_name = !at.tail.empty() && at.tail.size() <= message.text.size() &&
                         consists_of(at.tail, is_in_name) &&
                         (at.tail[0] == '_' || (at.tail[0] >= 'a' && at.tail[0] <= 'z'));
    if (!is_name || !at.indentation.empty() || at.tail == "at" || at.tail == "in")
        return std::nullopt;
    return expects_frame(message.text.substr(0, message.text.size() - at.tail.size()))
               ? Separator("")
               : std::nullopt;
}

// Most lines are settled here: they start with a timestamp, or are indented frames of a stack.
bool starts_anew(string_view line) {
    const string_view start = line.substr(0, 16);
    if (start.size() < 3)
        return trim(start).empty();
    if (start[0] == '[')
        return (start[1] == ' ' || is_digit(start[1])) && std::ranges::count(start, '.') != 0;
    if (start[0] != '\t' && !start.starts_with("  "))
        return false;
    take(line, is_blank);
    const bool has_digits = !take(line = line.substr(0, 8), is_hex).empty();
    return line.empty() || (has_digits ? line[0] != '/' : is_in_name(line[0]));
}

Separator separator_between(string_view above, string_view below) {
    Break at{.above = above, .below = below};
    at.indentation = take(at.below, is_blank);
    at.head = take(at.below, is_in_frame);
    if (at.head.empty())
        at.above = trim_back(above);
    at.tail = take_back(at.above, is_in_frame);
    Separator separator;
    (separator = within_numbers(at)) || (separator = within_address(at)) ||
        (separator = before_suffix(at)) || (separator = before_name(above, at));
    // Looking for an open bracket is slow, so first see whether one is closed.
    if (!separator && (at.below.empty() || contains("]>)[- ", at.below.substr(0, 1))) &&
        at.below.substr(0, 96).find_first_of("])") != npos)
        separator = within_brackets(above, at);
    return separator ? separator : separator_in_report(above, below);
}

} // namespace

void undo_wraps(string_view text, PrefixReader &prefixes, Rewriting &rewriting) {
    constexpr size_t longest = 1024;
    std::string joined;
    string_view above;
    size_t end_of_above = 0;
    const bool has_returns = contains(text, "\r");
    // Reading every prefix would be slow, so the reader sees only the lines just before it is
    // asked.
    size_t prefixes_end = 0;
    const auto has_own_prefix = [&](size_t line_end) {
        constexpr size_t reach = 4096;
        const size_t start = std::max(prefixes_end, line_end - std::min(line_end, reach));
        bool has_one = false;
        for (string_view lines = text.substr(start, line_end - start); !lines.empty();)
            has_one = prefixes.read(without_newline(take_any_line(lines))).has_learnt_prefix;
        prefixes_end = line_end;
        return has_one;
    };
    for (string_view rest = text; !rest.empty();) {
        const string_view line = without_newline(take_any_line(rest, has_returns));
        const string_view below = line.starts_with('>') ? unquoted(line) : line;
        const Separator separator = above.empty() || above.size() > longest || starts_anew(below)
                                        ? std::nullopt
                                        : separator_between(above, below);
        if (separator && !has_own_prefix(text.size() - rest.size())) {
            const string_view piece = trim_front(below);
            rewriting.replace(end_of_above, piece.data() - text.data(), *separator);
            above = joined = std::string(above).append(*separator).append(piece);
        } else {
            above = line;
        }
        end_of_above = line.data() + line.size() - text.data();
    }
    // The next block may continue the same report.
    has_own_prefix(text.size());
}

} // namespace ksr
