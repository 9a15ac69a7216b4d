// SPDX-License-Identifier: MIT
#include "oops/text/report_wraps.hpp"

#include "base/words.hpp"
#include "oops/text/line_prefix.hpp"

#include <string>

namespace ksr {
namespace {

using namespace words;

constexpr auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
constexpr auto is_filled = [](char c) { return !is_blank(c); };

// A byte of x86 or a word of ARM, perhaps marked as the trap.
bool is_code_unit(string_view word) {
    if ((word.starts_with('<') && word.ends_with('>')) ||
        (word.starts_with('(') && word.ends_with(')')))
        word = word.substr(1, word.size() - 2);
    return (word.size() == 2 || word.size() == 8) && consists_of(word, is_hex);
}

// Code: 48 c7 c, and then 0 <8b> 40. A further break may have cut the last unit.
bool is_code_across(string_view line) {
    line = line.substr(line.find("Code:") + sizeof "Code:" - 1);
    size_t digits = 0;
    while (!(line = trim_front(line)).empty()) {
        const string_view word = take(line, is_filled);
        const size_t size = std::ranges::count_if(word, is_hex);
        if (!is_code_unit(word) || size != (digits != 0 ? digits : size))
            return line.empty() && size <= std::max<size_t>(digits, 1) && word.size() <= size + 1 &&
                   (size == word.size() || contains("<(", word.substr(0, 1)));
        digits = size;
    }
    return true;
}

bool is_register(string_view name) {
    if (name == "sp" || name == "CR2" || name == "address")
        return true;
    if (skip(name, "x"))
        return name.size() <= 2 && consists_of(name, is_digit);
    return name.size() == 3 && name[0] == 'R' && name != "RIP";
}

// Whether a register and all the digits of its value lie on both sides of the break.
bool is_register_across(string_view line, size_t at) {
    constexpr size_t digits = 16;
    string_view rest = line.substr(at);
    // The break may be in the value, or anywhere in "RSP: 0018:" before it.
    for (int words = 0; words < 4 && !rest.empty(); ++words) {
        take(rest, is_word);
        string_view before = line.substr(0, line.size() - rest.size());
        if (before.size() > at && take_back(before, is_hex).size() == digits) {
            if (string_view selector = before; skip_back(selector, ":") &&
                                               take_back(selector, is_hex).size() == 4 &&
                                               selector.ends_with(' '))
                before = selector;
            if (take_back(before, is_blank).empty())
                return false;
            skip_back(before, ":");
            take_back(before, is_blank);
            return is_register(take_back(before, is_word)) && before.size() < at;
        }
        take(rest, [](char c) { return is_blank(c) || c == ':'; });
    }
    return false;
}

// Tainted: G W, and then OE.
bool continues_taints(string_view above, string_view below) {
    take_back(above, [](char c) { return is_capital(c) || is_blank(c); });
    return above.ends_with("Tainted:") && !take(below, is_capital).empty() &&
           (below.empty() || is_blank(below[0]));
}

// Unable to handle kernel paging request at, and then virtual address ffff...
bool continues_fault(string_view above, string_view below) {
    return contains(below.substr(0, 48), "address") && !contains(above, "address") &&
           (contains(above, "BUG: ") || contains(above, "Unable to handle") ||
            contains(above, "general protection")) &&
           message_of(above).is_stamped && !message_of(below).is_stamped;
}

// A quick test, which settles most lines: it starts with digits, or with the end of a label.
bool may_continue_numbers(string_view line) {
    const string_view word = take(line, is_word);
    if (word.empty())
        return line.empty() || contains("<(>):", line.substr(0, 1));
    return consists_of(word, is_hex) || string_view("address").ends_with(word) ||
           (word.size() <= 3 && (line.starts_with(':') || line.starts_with(" :")));
}

} // namespace

Separator separator_in_report(string_view above, string_view below) {
    const string_view piece = trim_front(below);
    if (continues_taints(above, piece) || continues_fault(above, piece))
        return " ";
    if (!may_continue_numbers(piece) || message_of(below).is_stamped)
        return std::nullopt;

    // A terminal breaks within a word, and a mail program may drop the space at its break.
    // The > of <8b> looks like a quote at the start of a line.
    const bool has_code = contains(above, "Code:");
    const bool has_gap = is_blank(above.back()) || piece.size() != below.size();
    for (const string_view separator : {" ", "", "> "}) {
        if (separator.empty() && has_gap)
            continue;
        const std::string line = std::string(above).append(separator).append(piece);
        if (has_code ? is_code_across(line) : is_register_across(line, above.size()))
            return separator;
    }
    return std::nullopt;
}

} // namespace ksr
