// SPDX-License-Identifier: MIT
#include "core/address_text.hpp"

#include <algorithm>
#include <charconv>
#include <string>

namespace ksr {
namespace {

using Marks = std::initializer_list<std::string_view>;

std::string_view unwrapped(std::string_view token) {
    const Marks opening{"[", "<", "(", "{", "\"", "'", "`", "=", "\u201c", "\u2018"};
    const Marks closing{"]",      ">", ")", "}", "\"", "'", "`", "\u201d",
                        "\u2019", ",", ":", ".", "L",  "l", "U", "u"};
    for (size_t before = 0; before != token.size();) {
        before = token.size();
        for (const std::string_view mark : opening)
            if (token.starts_with(mark))
                token.remove_prefix(mark.size());
        for (const std::string_view mark : closing)
            if (token.ends_with(mark))
                token.remove_suffix(mark.size());
    }
    return token;
}

bool is_decimal(std::string_view text) {
    return words::consists_of(text, words::is_digit);
}

// 1.8e+19 or 2E+19. Plain 2e19 is hex.
bool is_scientific(std::string_view text) {
    return text.find_first_of("eE") != std::string_view::npos && is_decimal(text.substr(0, 1)) &&
           text.find_first_of(".+") != std::string_view::npos &&
           text.find_first_not_of("0123456789.eE+") == std::string_view::npos;
}

ParsedAddress convert(std::string_view digits, int base) {
    ParsedAddress parsed{ParsedAddress::good};
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), parsed.value, base);
    if (end != digits.end() || error == std::errc::invalid_argument)
        return {ParsedAddress::malformed};
    return error == std::errc() ? parsed : ParsedAddress{ParsedAddress::too_large};
}

ParsedAddress parse_number(std::string_view token) {
    std::string digits(unwrapped(token));
    if (digits.empty() || digits[0] == '_')
        return {ParsedAddress::malformed};
    std::erase_if(digits, [](char c) { return c == '_' || c == '`' || c == '\''; });
    std::string_view text = digits;

    const bool negative = text.starts_with('-');
    text.remove_prefix(negative ? 1 : 0);
    if (is_scientific(text))
        return {ParsedAddress::rounded};
    const bool marked_hex = text.starts_with("0x") || text.starts_with("0X");
    text.remove_prefix(marked_hex ? 2 : 0);
    // Up to 16 digits could be either, and addresses are written in hex.
    const bool decimal = !marked_hex && (negative || (text.size() > 16 && is_decimal(text)));

    ParsedAddress parsed = convert(text, decimal ? 10 : 16);
    if (!parsed.has_value())
        return parsed;
    if (negative)
        return {parsed.value > uint64_t{1} << 63 ? ParsedAddress::too_large : ParsedAddress::good,
                -parsed.value};
    if (decimal && text.ends_with("000"))
        parsed.verdict = ParsedAddress::perhaps_rounded;
    // A smaller one is rather an offset from a NULL pointer.
    else if (text.size() == 16 && parsed.value >> 16 != 0 && parsed.value >> 32 == 0)
        parsed.verdict = ParsedAddress::perhaps_hashed;
    return parsed;
}

// What follows the label of call_site=ADDR, or the segment of 0010:ADDR.
std::string_view after_label(std::string_view token) {
    constexpr size_t segment_length = 4;
    if (const size_t equals = token.find('='); equals != std::string_view::npos)
        return token.substr(equals + 1);
    const bool has_segment = token.find(':') == segment_length &&
                             std::ranges::all_of(token.substr(0, segment_length), is_hex_digit);
    return has_segment ? token.substr(segment_length + 1) : "";
}

} // namespace

ParsedAddress parse_address(std::string_view token) {
    constexpr size_t longest = 100;
    if (token.size() > longest)
        return {ParsedAddress::malformed};
    if (token.find("ptrval") != std::string_view::npos)
        return {ParsedAddress::withheld};
    const ParsedAddress whole = parse_number(token);
    if (whole.verdict != ParsedAddress::malformed)
        return whole;
    // bytes=64 and the PCI device 0000:00 are no addresses.
    const ParsedAddress part = parse_number(after_label(token));
    return part.value >> 32 != 0 || part.verdict == ParsedAddress::perhaps_hashed ? part : whole;
}

const char *explain(ParsedAddress::Verdict verdict) {
    switch (verdict) {
    case ParsedAddress::good:
        return "is an address";
    case ParsedAddress::perhaps_rounded:
        return "ends in zeros, as does every decimal address given, so a spreadsheet or "
               "JavaScript may have rounded it; give it in hex, or use --guess";
    case ParsedAddress::perhaps_hashed:
    case ParsedAddress::withheld:
        return "looks like a hashed %p, which cannot be named; print it with %px or %pS, or boot "
               "with no_hash_pointers";
    case ParsedAddress::rounded:
        return "was rounded by a spreadsheet or JavaScript and has lost its low digits; keep "
               "addresses as hex strings";
    case ParsedAddress::too_large:
        return "does not fit in 64 bits";
    case ParsedAddress::malformed:
        break;
    }
    return "is not an address";
}

} // namespace ksr
