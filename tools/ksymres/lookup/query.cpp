// SPDX-License-Identifier: MIT
#include "ksymres/lookup/query.hpp"

#include "base/failure.hpp"
#include "base/number.hpp"

namespace ksr::tool {
namespace {

// Removes ":DIGITS" from the end, and returns the digits.
std::string_view take_last_number(std::string_view &text) {
    const size_t colon = text.find_last_not_of("0123456789");
    if (colon == text.npos || colon == 0 || text[colon] != ':' || colon + 1 == text.size())
        return {};
    const std::string_view digits = text.substr(colon + 1);
    text = text.substr(0, colon);
    return digits;
}

std::optional<uint64_t> parse_offset(std::string_view text) {
    return text.starts_with("0x") || text.starts_with("0X") ? parse_hex(text) : parse_number(text);
}

Query with_module(Query::Kind kind, const std::string &typed, std::string_view text) {
    // A colon inside brackets belongs to a class such as [[:digit:]].
    const size_t colon = text.find(':');
    if (colon == text.npos || colon == 0 || text[colon - 1] == '[')
        return {kind, typed, "", std::string(text)};
    return {kind, typed, std::string(text.substr(0, colon)), std::string(text.substr(colon + 1))};
}

} // namespace

Query Query::from_option(Kind kind, const std::string &typed) {
    Query query = with_module(kind, typed, typed);
    if (query.text.empty())
        throw Failure(exit_bad_input, "'" + typed + "' names no function or file");
    return query;
}

Query Query::from_operand(const std::string &typed) {
    // grep and compilers end a position with a colon.
    std::string_view text = std::string_view(typed).substr(0, typed.size() - typed.ends_with(':'));
    if (std::string_view digits = take_last_number(text); !digits.empty()) {
        if (const std::string_view before_column = take_last_number(text); !before_column.empty())
            digits = before_column;
        Query query = with_module(Kind::line, typed, text);
        query.number = parse_number(digits).value_or(0);
        if (query.number == 0 || query.number > UINT32_MAX || query.text.empty())
            throw Failure(exit_bad_input, "'" + typed + "' is not FILE:LINE; lines count from 1");
        return query;
    }

    text = typed;
    const size_t plus = text.rfind('+');
    if (plus == text.npos || plus == 0 || text.find(']', plus) < text.find('[', plus))
        return with_module(Kind::name, typed, text);
    Query query = with_module(Kind::offset, typed, text.substr(0, plus));
    text.remove_prefix(plus + 1);
    if (const size_t open = text.find('['); open != text.npos && text.ends_with(']')) {
        query.module = text.substr(open + 1, text.find_first_of(" ]", open) - open - 1);
        text = text.substr(0, text.find_first_of(" \t["));
    }
    const size_t slash = text.find('/');
    const auto offset = parse_offset(text.substr(0, slash));
    const auto size =
        slash == text.npos ? std::optional<uint64_t>(0) : parse_offset(text.substr(slash + 1));
    if (!offset || !size)
        throw Failure(exit_bad_input, "'" + typed + "' is not NAME+OFFSET, such as vfs_read+0x10");
    query.number = *offset;
    query.size = *size;
    return query;
}

} // namespace ksr::tool
