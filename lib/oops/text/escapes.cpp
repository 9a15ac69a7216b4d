// SPDX-License-Identifier: MIT
//
// What terminals, syslog, JSON, mail, Markdown and HTML do to single characters.
#include "base/number.hpp"
#include "base/words.hpp"
#include "oops/text/plain_text.hpp"

namespace ksr {
namespace {

using namespace words;

// What an escape stands for: a character, or one of these.
using Meaning = std::optional<uint64_t>;
constexpr uint64_t nothing = 0, escape = 0x1b;

struct Spelling {
    string_view text;
    uint64_t meaning;
};

template <size_t Count>
Meaning take_one_of(string_view &text, const Spelling (&spellings)[Count]) {
    for (const Spelling &spelling : spellings)
        if (skip(text, spelling.text))
            return spelling.meaning;
    return std::nullopt;
}

Meaning take_code(string_view &text, size_t digits, int base) {
    const Meaning code =
        text.size() < digits ? std::nullopt : parse_number(text.substr(0, digits), base);
    text.remove_prefix(code ? digits : 0);
    return code;
}

// Only what can be part of a frame or its label matters.
std::optional<char> to_ascii(uint64_t code) {
    switch (code) {
    case 0xa0: // spaces that do not break
    case 0x2007:
    case 0x202f:
        return ' ';
    case 0xad: // soft hyphen, spaces of no width, marks of direction and of byte order
    case 0x200b:
    case 0x200e:
    case 0x2060:
    case 0xfeff:
        return nothing;
    case 0xd7: // blogs typeset 0x10 as a product
        return 'x';
    case 0x241b: // the picture of an escape
        return escape;
    default:
        return code < 0x80 ? std::optional<char>(code) : std::nullopt;
    }
}

Meaning take_utf8(string_view &text) {
    const auto lead = static_cast<uint8_t>(text[0]);
    const size_t length = lead < 0xe0 ? 2 : 3;
    if (text.size() < length || lead < 0xc2 || lead >= 0xf0)
        return std::nullopt;
    uint64_t code = lead & (length == 2 ? 0x1f : 0x0f);
    for (const char c : text.substr(1, length - 1)) {
        if ((c & 0xc0) != 0x80)
            return std::nullopt;
        code = code << 6 | (c & 0x3f);
    }
    text.remove_prefix(length);
    return code < 0x80 ? std::nullopt : Meaning(code);
}

// What follows the escape character: a control sequence, a hyperlink or a choice of character set.
bool take_terminal_code(string_view &text) {
    string_view rest = text.substr(0, 512);
    const size_t size = rest.size();
    if (skip(rest, "[")) {
        take(rest, [](char c) { return c >= '0' && c <= '?'; });
        if (rest.empty() || !is_letter(rest[0]))
            return false;
        rest.remove_prefix(1);
    } else if (skip(rest, "]")) {
        take(rest, [](char c) { return c != '\a' && c != escape && c != '\n'; });
        if (!skip(rest, "\a") && !skip(rest, "\x1b\\"))
            return false;
    } else if (!skip(rest, "(B")) {
        return false;
    }
    text.remove_prefix(size - rest.size());
    return true;
}

// A colour whose escape character was lost on the way: [01;31m[K, or [m[K.
Meaning take_bare_colour(string_view &text) {
    text.remove_prefix(1);
    const bool has_numbers = !take(text, [](char c) { return is_digit(c) || c == ';'; }).empty();
    if (!skip(text, "m"))
        return std::nullopt;
    return skip(text, "[K") || (has_numbers && !text.starts_with("s]")) ? Meaning(nothing)
                                                                        : std::nullopt;
}

// JSON, C, /dev/kmsg and Markdown.
Meaning take_backslashed(string_view &text) {
    static constexpr Spelling letters[] = {
        {"n", '\n'}, {"t", '\t'}, {"r", '\r'}, {"033", escape}, {"e", escape}};
    text.remove_prefix(1);
    if (skip(text, "u"))
        return take_code(text, 4, 16);
    if (skip(text, "x"))
        return take_code(text, 2, 16);
    if (text.empty() || !contains("\\_[]<>()*+-.#|/$`?!:", text.substr(0, 1)))
        return take_one_of(text, letters);
    const char mark = text[0];
    text.remove_prefix(1);
    return mark;
}

// rsyslog writes a control character as # and three octal digits.
Meaning take_syslog_code(string_view &text) {
    static constexpr Spelling codes[] = {
        {"#011", '\t'}, {"#012", '\n'}, {"#015", '\r'}, {"#033", escape}, {"#000", nothing}};
    return take_one_of(text, codes);
}

// Other codes are left alone, since ip=81234567 is no quoted-printable.
Meaning take_quoted_printable(string_view &text) {
    static constexpr Spelling codes[] = {
        {"=\n", nothing}, {"=\r\n", nothing}, {"=3D", '='},    {"=20", ' '},  {"=09", '\t'},
        {"=C2=A0", ' '},  {"=0D", '\r'},      {"=1B", escape}, {"=0A", '\n'}, {"=2B", '+'},
        {"=2E", '.'},     {"=2F", '/'},       {"=5B", '['},    {"=5D", ']'},  {"=5F", '_'}};
    return take_one_of(text, codes);
}

Meaning take_entity(string_view &text) {
    static constexpr Spelling names[] = {{"&lt;", '<'},     {"&gt;", '>'},     {"&amp;", '&'},
                                         {"&nbsp;", ' '},   {"&quot;", '"'},   {"&plus;", '+'},
                                         {"&sol;", '/'},    {"&lowbar;", '_'}, {"&lsqb;", '['},
                                         {"&lbrack;", '['}, {"&rsqb;", ']'},   {"&rbrack;", ']'},
                                         {"&colon;", ':'},  {"&times;", 'x'},  {"&shy;", nothing}};
    if (!skip(text, "&#"))
        return take_one_of(text, names);
    const Meaning code = take_number(text, skip(text, "x") || skip(text, "X") ? 16 : 10);
    return skip(text, ";") ? code : std::nullopt;
}

// Only these, since logs have <TASK>, <idle> and <c0123456>.
Meaning take_tag(string_view &text) {
    constexpr std::array inline_tags{"span", "b",   "i",    "u",    "a",   "em", "strong",
                                     "code", "pre", "font", "mark", "wbr", "tt"};
    text.remove_prefix(1);
    const bool closes = skip(text, "/");
    const string_view name = take(text, is_word);
    const bool is_block = name == "div" || name == "p";
    if (name != "br" && !is_block && std::ranges::find(inline_tags, name) == inline_tags.end())
        return std::nullopt;
    const size_t end = text.substr(0, 512).find_first_of("<>\n");
    if (end == npos || text[end] != '>' || (end != 0 && text[0] != ' ' && text[0] != '/'))
        return std::nullopt;
    text.remove_prefix(end + 1);
    const bool breaks = name == "br" || (is_block && closes);
    return breaks && !text.starts_with('\n') && !text.starts_with('\r') ? '\n' : nothing;
}

Meaning take_escape(string_view &text) {
    // `cat -v` and less show control characters so. Markdown has bold type.
    static constexpr Spelling others[] = {{"\x1b", escape}, {"^[", escape}, {"ESC", escape},
                                          {"^I", '\t'},     {"^M", '\r'},   {"**", nothing},
                                          {{"\0", 1}, ' '}};
    switch (text[0]) {
    case '\\':
        return take_backslashed(text);
    case '#':
        return take_syslog_code(text);
    case '=':
        return take_quoted_printable(text);
    case '&':
        return take_entity(text);
    case '<':
        return take_tag(text);
    case '[':
        return take_bare_colour(text);
    default:
        return text[0] & 0x80 ? take_utf8(text) : take_one_of(text, others);
    }
}

} // namespace

bool undo_escapes(string_view text, Rewriting &rewriting) {
    // Nearly every line has [ and =, so these two need a closer look.
    const auto may_start_escape = [](Lanes a, Lanes b, Lanes c, Lanes d) {
        const auto is_code = (in_range(b, '0', '5') & in_range(c, 'A', 'F')) |
                             in_range(b, '\n', '\r') | (d == '=') | ((b == '0') & (c == '9')) |
                             ((b == '2') & (c == '0') & ~in_range(d, '0', '9'));
        const auto is_colour = (b == 'm') | (c == 'm') | (d == 'm') | (c == ';') | (d == ';');
        // As signed bytes, NUL and all of UTF-8 are below 1. A backslash and ^ differ in one bit.
        return (std::bit_cast<SignedLanes>(a) < 1) | (a == escape) | ((a | 2) == '^') | (a == '&') |
               ((a == '=') & is_code) | ((a == '[') & is_colour) | ((a == '#') & (b == '0')) |
               ((a == '<') & (b != c)) | ((a == 'E') & (d == '[')) | (a == '*');
    };
    bool may_have_more = false;
    for_each_match(text, may_start_escape, [&](size_t start) {
        // A ruler of equals signs ends in no soft line break.
        if (start < rewriting.copied() ||
            (start != 0 && text[start - 1] == '=' && text[start] == '='))
            return;
        string_view rest = text.substr(start);
        const Meaning meaning = take_escape(rest);
        std::optional<char> plain = meaning ? to_ascii(*meaning) : std::nullopt;
        if (plain == escape)
            plain = take_terminal_code(rest) ? std::optional<char>(nothing) : std::nullopt;
        if (!plain)
            return;
        rewriting.replace(start, text.size() - rest.size(), {&*plain, *plain != nothing});
        may_have_more |=
            *plain == nothing ? text[start] == '=' : contains("\\&<>=#[", {&*plain, 1});
    });
    return may_have_more;
}

} // namespace ksr
