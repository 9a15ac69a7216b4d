// SPDX-License-Identifier: MIT
#include "oops/text/frame_syntax.hpp"

#include "base/number.hpp"
#include "base/words.hpp"
#include "core/address_text.hpp"
#include "core/grammar.hpp"
#include "oops/text/frame_owner.hpp"
#include "oops/text/line_prefix.hpp"

namespace ksr {
namespace {

using namespace words;

struct Number {
    uint64_t value = 0;
    size_t digits = 0;
    bool is_prefixed = false;
    bool is_bracketed = false;
};

std::optional<Number> to_number(string_view word) {
    Number number{.is_prefixed = skip(word, "0x") || skip(word, "0X")};
    const auto value = word.size() == 16  ? parse_sixteen_digits(word.data())
                       : word.size() < 16 ? parse_number(word, 16)
                                          : std::nullopt;
    if (!value)
        return std::nullopt;
    number.value = *value;
    number.digits = word.size();
    return number;
}

// [<ffffffff81234567>], [...], <...> or (...), or with no brackets if `bare` allows it.
std::optional<Number> take_address(string_view &text, bool bare) {
    string_view rest = trim_front(text);
    const string_view closer = skip(rest, "[<")  ? ">]"
                               : skip(rest, "[") ? "]"
                               : skip(rest, "<") ? ">"
                               : skip(rest, "(") ? ")"
                                                 : "";
    std::optional<Number> number = to_number(take(rest, is_word));
    if (!number || number->digits < 8 || !skip(rest, closer) || (closer.empty() && !bare))
        return std::nullopt;
    number->is_bracketed = closer == ">]";
    text = rest;
    return number;
}

std::optional<Number> take_address_back(string_view &text) {
    string_view rest = text;
    const string_view opener = skip_back(rest, ">]")  ? "[<"
                               : skip_back(rest, "]") ? "["
                               : skip_back(rest, ">") ? "<"
                                                      : "";
    std::optional<Number> number = to_number(take_back(rest, is_in_name));
    if (!number || !skip_back(rest, opener))
        return std::nullopt;
    number->is_bracketed = opener == "[<";
    // perf's addresses in programs and its offsets in files are short, and deeply indented.
    const bool is_from_perf = opener.empty() && rest.starts_with('\t') && trim(rest).empty();
    if (number->digits < 8 && !number->is_bracketed && !is_from_perf)
        return std::nullopt;
    text = rest;
    return number;
}

// Where most 64-bit kernels are, so that such a number needs no Target.
bool is_in_top_quarter(uint64_t value) {
    return value >> 62 == 3;
}

bool is_name(string_view word) {
    return !word.empty() && !is_digit(word[0]) && std::ranges::any_of(word, is_letter);
}

// The " (lib/zed.c:42)" that decode_stacktrace.sh, and a kernel with line tables, add to a frame.
void skip_source_line(string_view &text) {
    string_view rest = text;
    if (!skip(rest, " ("))
        return;
    string_view place = take(rest, [](char c) { return c != ')' && !is_blank(c); });
    if (skip(rest, ")") && !take_back(place, is_digit).empty() && skip_back(place, ":") &&
        contains(place, "."))
        text = rest;
}

// Tetragon and blazesym start a line with "ADDRESS:".
std::optional<Number> take_leading_address(string_view &text) {
    string_view rest = text;
    const auto number = skip_back(rest, ":") ? take_address_back(rest) : std::nullopt;
    if (!number || !trim(message_of(rest).text).empty())
        return std::nullopt;
    text = rest;
    return number;
}

// Of blazesym's "foo @ 0xffffffff81234550+0x17", the function's start.
bool skip_start_address(string_view &before) {
    string_view rest = before;
    if (!take_back(rest, is_in_name).starts_with("0x") || !skip_back(rest, " @ "))
        return false;
    before = rest;
    return true;
}

class LineParser {
public:
    LineParser(string_view line, const TargetQuery &target) : line_(line), target_(target) {}

    std::optional<TextFrame> around_plus(size_t plus) const;
    std::optional<TextFrame> around_number(size_t start, size_t end) const;
    std::optional<TextFrame> name_alone() const;

private:
    size_t position_of(string_view part) const { return part.data() - line_.data(); }
    Target target() const { return target_ ? target_() : Target{}; }
    bool is_kernel(const Number &number, bool is_in_frame) const;
    void set_address(TextFrame &frame, const Number &number) const;
    bool take_numbers(string_view &rest, string_view before, TextFrame &frame) const;
    void take_name_beside(string_view &before, string_view &rest, TextFrame &frame) const;

    string_view line_;
    const TargetQuery &target_;
};

// Eight digits are an address if they stand in a frame, or if the kernel has 32 bits.
bool LineParser::is_kernel(const Number &number, bool is_in_frame) const {
    // The last page holds masks, error codes and perf's markers.
    if (is_in_top_quarter(number.value))
        return number.value < -uint64_t{4096};
    if (number.digits == 8 && number.value >= 0x40000000 && number.value < 0xfffff000)
        return is_in_frame || (target().word_size == 4 && target().may_be_kernel(number.value));
    if (number.digits != 16 || !is_in_frame || number.value < 0x10000)
        return false;
    const Target kernel = target();
    return kernel.architecture == Architecture::s390 ||
           (kernel.word_size == 4 && kernel.may_be_kernel(number.value)) ||
           (kernel.architecture == Architecture::mips && number.value >> 63);
}

void LineParser::set_address(TextFrame &frame, const Number &number) const {
    frame.is_bracketed |= number.is_bracketed;
    frame.is_prefixed |= number.is_prefixed;
    if (frame.has_object
            ? !frame.is_user
            : is_kernel(number, number.is_bracketed || frame.size != 0 || number.digits == 16))
        frame.address = number.value;
}

bool LineParser::take_numbers(string_view &rest, string_view before, TextFrame &frame) const {
    SymbolText symbol;
    if (take_offset(rest, symbol)) {
        if (!take_size(rest, symbol) && rest.starts_with('/')) {
            frame.defect = FrameDefect::cut;
            take(rest, [](char c) { return c == '/' || is_word(c); });
        }
    } else if (const string_view digits = take(rest = rest.substr(1), is_word);
               digits.empty() || digits == "0x") {
        frame.defect = FrameDefect::cut;
        return trim(rest).empty() || is_cut_mark(rest);
    } else {
        // dropwatch's offsets are hex with no 0x. Those of bpftrace, crash and gdb are decimal.
        frame.is_decimal = !trim_back(before).ends_with("drops at");
        const auto offset = parse_number(digits, frame.is_decimal ? 10 : 16);
        if (!offset)
            return false;
        symbol.offset = *offset;
    }
    frame.offset = symbol.offset;
    frame.size = symbol.size;
    frame.has_offset = true;
    return rest.empty() || !is_word(rest[0]);
}

std::optional<TextFrame> LineParser::around_plus(size_t plus) const {
    TextFrame frame;
    string_view before = line_.substr(0, plus), rest = line_.substr(plus);
    const bool has_start = skip_start_address(before);
    frame.name = take_back(before, is_in_name);
    // An ellipsis is no part of a name, but one dot can be. It can also stand for a name's middle.
    if (const size_t dots = frame.name.rfind(".."); dots != npos) {
        frame.defect = frame.name[0] == '.' ? FrameDefect::none : FrameDefect::cut;
        frame.name.remove_prefix(dots + 2);
    }
    frame.start = frame.column = position_of(frame.name);
    if (!is_name(frame.name) || before.ends_with('@') ||
        (before.ends_with('/') && contains(before, "(/")) || !take_numbers(rest, before, frame))
        return std::nullopt;
    if (frame.size == 0 && is_cut_mark(rest) && !before.ends_with('<'))
        frame.defect = FrameDefect::cut;
    skip_source_line(rest);
    take_module_of(rest, frame);
    skip_source_line(rest);

    // The name may be in brackets after its address, or be marked as a guess.
    const char opener = before.empty() ? '\0' : before.back();
    const size_t pair = string_view(frame.is_decimal ? "(<{[" : "(<{").find(opener);
    const string_view closer = pair == npos ? "" : string_view(")>}]").substr(pair, 1);
    before = trim_back(before.substr(0, before.size() - closer.size()));
    frame.is_unreliable = skip_back(before, "?");
    skip_back(before, " :");
    before = trim_back(before);
    // crash has the stack pointer there, and the address after the name.
    std::optional<Number> number =
        rest.starts_with(" at ") && before.ends_with(']') && !before.ends_with(">]")
            ? std::nullopt
            : take_address_back(before);
    if (number && (before.ends_with('=') || before.ends_with('-')))
        number.reset();
    if (!number && (number = take_leading_address(before)))
        frame.follows_colon = true;
    if (has_start && !number)
        return std::nullopt;
    if (number) {
        // Old x86 kernels print RIP's address twice.
        string_view earlier = trim_back(before);
        if (const auto again = take_address_back(earlier);
            again && again->value == number->value && again->is_bracketed)
            before = earlier;
        frame.start = before.size();
        skip(rest, closer);
    } else if (opener == '<' && skip(rest, ">")) {
        --frame.start;
    } else if (string_view text = trim_front(rest);
               (number = take_address(text, skip(text, "at ") || skip(text, "@ ")))) {
        rest = text;
    }
    if (frame.size == 0)
        take_perf_object(rest, frame, number && is_in_top_quarter(number->value));
    if (number) {
        set_address(frame, *number);
        // Only kernels print a size or brackets. Other frames can be from user space.
        frame.is_user |= frame.address == 0 && frame.size == 0 && !number->is_bracketed;
    }
    frame.end = position_of(rest);
    return frame;
}

// A name with no offset: perf's and BCC's default, crash, trace-cmd, ftrace's sym-addr, ARM's %ps.
void LineParser::take_name_beside(string_view &before, string_view &rest, TextFrame &frame) const {
    string_view after = trim_front(rest);
    const string_view closer = skip(after, "(") ? ")" : skip(after, "<") ? ">" : "";
    const string_view next = skip(after, "[unknown]") ? "[unknown]" : take(after, is_in_name);
    if ((is_name(next) || next == "[unknown]") && !(next.size() >= 8 && to_number(next)) &&
        is_blank(rest[0])) {
        TextFrame named = frame;
        take_module_of(after, named);
        if (closer.empty())
            take_perf_object(after, named, is_in_top_quarter(frame.address));
        const bool is_first = trim(message_of(before).text).empty();
        const bool is_frame =
            named.has_object || (closer.empty() ? trim(after).empty() && is_first &&
                                                      (frame.is_bracketed || !before.empty())
                                                : frame.is_bracketed);
        // lockdep writes a lock's name after its address, as (rcu_read_lock){....}.
        if (is_frame ||
            (!closer.empty() && after.starts_with(closer) && !after.substr(1).starts_with('{'))) {
            frame = named;
            frame.name = next == "[unknown]" ? "" : next;
            frame.is_loose = !is_frame || !(named.has_object || frame.is_bracketed);
            skip(after, closer);
            rest = after;
            return;
        }
    }
    string_view text = trim_back(before);
    const bool has_at = skip_back(text, " at");
    const bool has_brackets = before.size() != frame.column;
    if (!has_at && !has_brackets)
        return;
    const string_view previous = take_back(text, is_in_name);
    string_view lead = trim_back(text);
    const bool is_frame =
        has_at ? lead.ends_with(']') && take_address_back(lead) : lead.ends_with("=>");
    if (is_name(previous) && (is_frame || contains(previous, "_"))) {
        frame.name = previous;
        frame.is_loose = !is_frame;
        before = text;
    }
}

std::optional<TextFrame> LineParser::around_number(size_t start, size_t end) const {
    string_view before = line_.substr(0, start), rest = line_.substr(end);
    const string_view word = line_.substr(start, end - start);
    std::optional<Number> number = to_number(word);
    TextFrame frame{.column = start};
    if (const auto decimal = word.size() == 20 ? parse_number(word) : std::nullopt) {
        number = Number{*decimal, 16};
        frame.defect = word.ends_with("000") ? FrameDefect::rounded : FrameDefect::none;
    }
    if (!number || before.ends_with('.') || before.ends_with('@'))
        return std::nullopt;
    if (word.size() > 8 && word.size() < 16 && word.starts_with("ffff") &&
        (before.ends_with("[<") || trim(before).empty()) &&
        (is_cut_mark(rest) || (rest.empty() && !before.empty())))
        return TextFrame{
            .start = start, .column = start, .end = end, .name = word, .defect = FrameDefect::cut};
    frame.is_prefixed = number->is_prefixed;
    for (const auto &[opener, closer] : {std::pair{"[<", ">]"}, {"[", "]"}, {"<", ">"}, {"(", ")"}})
        if (before.ends_with(opener) && skip(rest, closer)) {
            skip_back(before, opener);
            frame.is_bracketed = number->is_bracketed = opener[1] != '\0';
            break;
        }
    // With no names, the kernel prints the address again in the name's place.
    string_view again = trim_front(rest);
    frame.is_unreliable = skip(again, "? ");
    const auto second = take_address(again, true);
    const bool is_twice = second && second->value == number->value &&
                          (second->is_prefixed || second->is_bracketed || frame.is_prefixed);
    if (is_twice) {
        rest = again;
        frame.is_prefixed = true;
        frame.is_bracketed |= before.size() != start;
    }

    frame.address = number->value;
    take_name_beside(before, rest, frame);
    if (!frame.has_object) {
        take_perf_object(rest, frame, is_in_top_quarter(frame.address));
        take_module_of(rest, frame);
    }
    const bool is_in_frame = frame.is_bracketed || is_twice || !frame.module.empty() ||
                             (frame.is_prefixed && before.ends_with(" is at ")) ||
                             (!frame.name.empty() && !frame.is_loose);
    if (frame.has_object ? frame.address == 0 && !frame.is_user
                         : number->digits < 8 || !is_kernel(*number, is_in_frame))
        return std::nullopt;
    frame.column = frame.name.empty() ? start : position_of(frame.name);
    frame.is_unreliable |= trim_back(before).ends_with('?');
    frame.start = before.size();
    frame.end = position_of(rest);
    return frame;
}

// perf trace, and perf script without its ip field.
std::optional<TextFrame> LineParser::name_alone() const {
    string_view rest = trim_front(line_);
    TextFrame frame{.name = take(rest, is_in_name), .defect = FrameDefect::no_offset};
    take_perf_object(rest, frame, false);
    frame.start = frame.column = position_of(frame.name);
    frame.end = position_of(rest);
    return frame.has_object && is_name(frame.name) ? std::optional(frame) : std::nullopt;
}

} // namespace

bool is_cut_mark(string_view after) {
    after = trim_back(after);
    return after == ">" || after == "$" || after == "\\" || after == "\u203a" ||
           after.starts_with("...") || after.starts_with("\u2026");
}

void find_frames(string_view line, const TargetQuery &target, std::vector<TextFrame> &frames) {
    const LineParser parser(line, target);
    const size_t first = frames.size();
    const auto add = [&](std::optional<TextFrame> frame) {
        if (!frame)
            return size_t{0};
        if (frames.size() > first)
            frame->start = std::min(std::max(frame->start, frames.back().end), frame->column);
        return frames.emplace_back(*frame).end;
    };
    for (size_t plus = line.find('+'); plus != npos;)
        plus = line.find('+', std::max(plus + 1, add(parser.around_plus(plus))));
    // A decimal offset may be arithmetic, so it does not hide the addresses of its line.
    if (std::any_of(frames.begin() + first, frames.end(), [](const TextFrame &frame) {
            return frame.address != 0 || frame.is_user || (frame.has_offset && !frame.is_decimal);
        }))
        return;

    for (string_view rest = line; !rest.empty();) {
        take(rest, [](char c) { return !is_word(c); });
        const size_t start = line.size() - rest.size();
        const string_view word = take(rest, is_word);
        // Only perf's offsets in files are shorter, and they start their line.
        const bool may_be_offset =
            word.size() >= 2 && line[0] == '\t' && trim(line.substr(0, start)).empty();
        if ((word.size() < 8 && !may_be_offset) || word.size() > 20 || !is_hex(word.back()))
            continue;
        if (const auto frame = parser.around_number(start, start + word.size())) {
            rest = line.substr(frame->end);
            const auto later =
                std::find_if(frames.begin() + first, frames.end(),
                             [&](const TextFrame &each) { return each.end > frame->start; });
            if (later == frames.end() || later->start >= frame->end)
                frames.insert(later, *frame);
        }
    }
    if (frames.size() == first && line.ends_with(')'))
        add(parser.name_alone());
}

bool may_have_name(string_view text, size_t start, size_t end) {
    string_view before = text.substr(0, start), after = text.substr(end);
    const string_view gap =
        take(after, [](char c) { return c != '\n' && !is_word(c) && c != ';'; });
    if (gap.size() > 1 && contains(gap, "["))
        return true;
    if (!take(after, is_in_name).empty() && !gap.empty() &&
        (after.empty() || contains("+)>\r\n", after.substr(0, 1)) || after.starts_with(" (") ||
         after.starts_with(" [") || after.starts_with(" @ ")))
        return true;
    return before.ends_with('(') || before.ends_with('<') || before.ends_with('[') ||
           before.ends_with(" at ") || before.ends_with("@ ");
}

} // namespace ksr
