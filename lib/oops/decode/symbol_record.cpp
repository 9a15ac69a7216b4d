// SPDX-License-Identifier: MIT
#include "oops/decode/symbol_record.hpp"

#include "base/escape.hpp"
#include "base/number.hpp"
#include "core/grammar.hpp"
#include "oops/text/text_frame.hpp"

#include <nlohmann/json.hpp>

namespace ksr {
namespace {

using Json = nlohmann::ordered_json;

[[noreturn]] void refuse(const char *key, const char *expected) {
    throw std::invalid_argument(std::string("the record's \"") + key + "\" is not " + expected);
}

// Null if the key is missing or its value is null.
const Json *value_of(const Json &record, const char *key) {
    const auto value = record.find(key);
    return value == record.end() || value->is_null() ? nullptr : &*value;
}

std::string text_of(const Json &record, const char *key) {
    const Json *value = value_of(record, key);
    if (value && !value->is_string())
        refuse(key, "a string");
    // It may be quoted in a message, where a newline would start a line of its own.
    return value ? printable(value->get_ref<const std::string &>()) : "";
}

std::optional<uint64_t> number_of(const Json &record, const char *key) {
    const Json *value = value_of(record, key);
    if (!value)
        return std::nullopt;
    if (value->is_number_unsigned())
        return value->get<uint64_t>();
    if (value->is_string()) {
        const auto &text = value->get_ref<const std::string &>();
        const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
        if (const auto number = is_hex ? parse_hex(text) : parse_number(text))
            return number;
    }
    refuse(key, "a whole number from zero up");
}

// A record has a list of frames, and nothing deeper. Copying deep JSON would exhaust the stack.
Json parse_shallow(std::string_view line) {
    constexpr int depth_limit = 32;
    const auto guard = [](int depth, Json::parse_event_t, Json &) {
        if (depth > depth_limit)
            throw std::invalid_argument("the record is nested too deeply");
        return true;
    };
    return Json::parse(line.begin(), line.end(), guard, false);
}

} // namespace

std::optional<SymbolRecord> SymbolRecord::parse(std::string_view line) {
    const size_t start = line.find_first_not_of(" \t");
    if (start == line.npos || line[start] != '{' ||
        (line.find("\"resolved\"") == line.npos &&
         !line.substr(start).starts_with("{\"address\":")))
        return std::nullopt;
    Json json = parse_shallow(line);
    // The parser takes a NUL for the end, and would let junk follow it.
    if (!json.is_object() || line.find('\0') != line.npos)
        throw std::invalid_argument("the record is not valid JSON: it may be cut short");
    if (!json.contains("resolved") || !json.contains("name"))
        return std::nullopt;

    SymbolRecord record;
    record.name_ = text_of(json, "name");
    record.module_ = text_of(json, "module");
    record.build_id_ = text_of(json, "build_id");
    const Json *backtrace = value_of(json, "return_address");
    record.is_return_address_ = backtrace && *backtrace == true;

    ksymres_symbol &symbol = record.numbers_;
    const bool in_module = !record.module_.empty();
    const auto position = number_of(json, in_module ? "module_offset" : "core_offset");
    const auto size = number_of(json, "size");
    const auto offset = number_of(json, "offset");
    if (!record.name_.empty() && !offset)
        refuse("offset", "there");
    // The address is not needed, and JavaScript may have turned it into a rounded number.
    if (const Json *address = value_of(json, "address"); address && address->is_string())
        symbol.address = number_of(json, "address").value_or(0);
    symbol.offset = offset.value_or(0);
    symbol.size = size.value_or(0);
    symbol.flags = size ? 0 : KSYMRES_SYMBOL_NO_SIZE;
    symbol.image_offset = position.value_or(0);
    if (position)
        symbol.region = value_of(json, "region") ? region_named(text_of(json, "region"))
                                                 : uint8_t{KSYMRES_REGION_TEXT};
    if (!record.name_.empty())
        symbol.status = status_of(record.name_, in_module);

    if (json.erase("frames") + json.erase("other_frames") != 0)
        record.opening_ = json.dump();
    else
        record.opening_ = line;
    record.opening_.resize(record.opening_.rfind('}'));
    return record;
}

ksymres_symbol SymbolRecord::symbol() const {
    const auto unless_empty = [](const std::string &text) {
        return text.empty() ? nullptr : text.c_str();
    };
    ksymres_symbol symbol = numbers_;
    symbol.name = unless_empty(name_);
    symbol.name_length = name_.size();
    symbol.module = unless_empty(module_);
    symbol.build_id = unless_empty(build_id_);
    return symbol;
}

} // namespace ksr
