// SPDX-License-Identifier: MIT
#include "oops/text/address_scanner.hpp"

#include "base/number.hpp"
#include "base/words.hpp"
#include "core/address_text.hpp"

namespace ksr {
namespace {

using namespace words;

constexpr size_t long_length = 16, short_length = 8, decimal_length = 20;

// Every run of `shortest` such bytes covers one of the probes, so most bytes are never looked at.
template <class Keep, class Visit>
void for_each_run(string_view text, size_t shortest, Keep keep, Visit visit) {
    for (size_t probe = shortest - 1; probe < text.size(); probe += shortest) {
        size_t start = probe + 1;
        while (start != 0 && keep(text[start - 1]))
            --start;
        if (start > probe)
            continue;
        size_t end = probe + 1;
        while (end < text.size() && keep(text[end]))
            ++end;
        if (end - start >= shortest)
            visit(start, end);
        probe = end;
    }
}

// Eight digits with no letter among them are a count, unless the text around them says otherwise.
bool stands_as_address(string_view before, string_view after) {
    if (before.ends_with("[<") || before.ends_with(';') || before.ends_with("call_site="))
        return true;
    const bool has_gap = !take_back(before, is_blank).empty();
    if (before.empty() || before.ends_with('\n'))
        return after.empty() || after[0] == '\r' || after[0] == '\n' || has_gap;
    // A register's name is short.
    if (!skip_back(before, ":"))
        return false;
    take_back(before, is_blank);
    return take_back(before, is_word).size() - 2 < 2;
}

std::optional<FoundAddress> read_run(string_view text, size_t start, size_t end,
                                     const Target &target) {
    string_view before = text.substr(0, start);
    const string_view digits = text.substr(start, end - start), after = text.substr(end);
    const bool marked = skip_back(before, "0x") || skip_back(before, "0X");
    // A folded stack may mark the kernel's frames with _[k].
    if ((!after.empty() && is_word(after[0]) && !after.starts_with("_[k]")) ||
        (!before.empty() && is_word(before.back())))
        return std::nullopt;
    const auto is_in_number = [&] {
        return before.ends_with('.') || before.ends_with('-') ||
               (after.size() > 1 && after[0] == '.' && is_digit(after[1]));
    };

    std::optional<uint64_t> value;
    const bool is_low = target.word_size == 4 || target.architecture == Architecture::s390;
    if (digits.size() == long_length) {
        // Unmarked, it must not be mistaken for a count, a timestamp or 123456789012345e+3.
        if (marked || !is_digit(digits[0]) || (is_low && digits.starts_with("0000")))
            value = parse_sixteen_digits(digits.data());
    } else if (digits.size() == decimal_length) {
        if (!marked && !is_in_number())
            value = parse_number(digits);
    } else if (digits.size() == short_length && target.word_size == 4) {
        // An ID such as 8badf00d-1234 is none.
        if (marked || (!is_in_number() && !after.starts_with('-') &&
                       (!consists_of(digits, is_digit) || stands_as_address(before, after))))
            value = parse_number(digits, 16);
    }
    // s390's lowest symbols would name every small number. Tags may hide a kernel's top bits.
    if (!value || (is_low ? !target.may_be_kernel(*value) || *value < 0x100000 : *value >> 55 == 0))
        return std::nullopt;
    return FoundAddress{before.size(), end - before.size(), *value};
}

} // namespace

void scan_addresses(string_view text, std::vector<FoundAddress> &found, const Target &target) {
    const auto read = [&](size_t start, size_t end) {
        if (const auto address = read_run(text, start, end, target))
            found.push_back(*address);
    };
    if (target.word_size == 4)
        for_each_run(text, short_length, is_hex, read);
    else
        for_each_run(text, long_length, is_hex, read);
}

// In so large a unit, GCC would stop inlining even the comparisons with short literals.
[[gnu::flatten]] void gather_addresses(string_view text, std::vector<uint64_t> &addresses) {
    // Shorter words such as "add" and "42" are hex too.
    constexpr size_t shortest = 6;
    const auto is_in_number = [](char c) { return is_hex(c) || c == '_' || c == '`' || c == '\''; };
    for_each_run(text, shortest, is_in_number, [&](size_t start, size_t end) {
        end -= text.substr(end - 1).starts_with("_[k]");
        string_view before = text.substr(0, start);
        skip_back(before, "0x") || skip_back(before, "0X") || skip_back(before, "-");
        if (before.ends_with('.') || (!before.empty() && is_word(before.back())))
            return;
        if (const auto value =
                end - start == long_length ? parse_sixteen_digits(&text[start]) : std::nullopt)
            return addresses.push_back(*value);
        // A 32-bit address may be in decimal.
        const string_view word = text.substr(before.size(), end - before.size());
        if (const auto decimal = word.size() == 10 ? parse_number(word) : std::nullopt)
            addresses.push_back(*decimal);
        if (const auto value = word.size() < long_length ? parse_hex(word) : std::nullopt)
            return addresses.push_back(*value);
        if (const ParsedAddress parsed = parse_address(word); parsed.has_value())
            addresses.push_back(parsed.value);
    });
}

} // namespace ksr
