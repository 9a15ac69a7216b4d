// SPDX-License-Identifier: MIT
#include "print/symbol_writer.hpp"

#include "base/escape.hpp"
#include "core/grammar.hpp"

namespace ksr {
namespace {

std::optional<uint64_t> number_if(bool known, uint64_t value) {
    return known ? std::optional(value) : std::nullopt;
}

} // namespace

void put_symbol(Output &output, const ksymres_symbol &symbol, unsigned flags) {
    // Checking the names is quicker than reading back the text that was just written.
    const bool plain =
        is_plain({symbol.name, symbol.name_length}) && (!symbol.module || is_plain(symbol.module));
    const size_t length =
        format_symbol(symbol, flags, {output.room(Output::most_room), Output::most_room});
    if (plain && length < Output::most_room) [[likely]]
        output.keep(length);
    else
        output.put(printable(format_symbol(symbol, flags)));
}

void put_symbol_line(Output &output, const ksymres_symbol &symbol, unsigned flags) {
    put_symbol(output, symbol, flags);
    output.put('\n');
}

void put_symbol_keys(Output &output, const ksymres_symbol *symbol, const char *backend) {
    JsonWriter json(output);
    put_symbol_keys(json, symbol, backend);
}

void put_symbol_keys(JsonWriter &json, const ksymres_symbol *symbol, const char *backend) {
    if (symbol && (symbol->address != 0 || !symbol->name))
        json.key("address").hex(symbol->address);
    else
        json.key("address").null();

    const ksymres_symbol answer = symbol ? *symbol : ksymres_symbol{};
    const bool resolved = answer.name != nullptr;
    const bool sized = resolved && !(answer.flags & KSYMRES_SYMBOL_NO_SIZE);
    const bool located = answer.region != KSYMRES_REGION_NONE;
    const bool in_module = answer.status == KSYMRES_STATUS_MODULE;
    const auto region = static_cast<ksymres_region>(answer.region);
    json.field("resolved", resolved);
    json.field("name", answer.name);
    json.field("offset", number_if(resolved, answer.offset));
    json.field("size", number_if(sized, answer.size));
    json.field("module", answer.module);
    json.field("module_offset", number_if(located && in_module, answer.image_offset));
    json.field("region", in_module ? region_name(region) : nullptr);
    json.field("core_offset", number_if(located && !in_module, answer.image_offset));
    json.field("build_id", answer.build_id);
    json.field("backend", backend);
    if (answer.flags & KSYMRES_SYMBOL_FREED)
        json.field("freed", true);
    if (answer.flags & KSYMRES_SYMBOL_GUESSED)
        json.field("guessed", true);
}

void put_entry_text(Output &output, const ksymres_entry &entry) {
    output.put_hex(entry.address, 16);
    output.put(' ');
    output.put_printable({&entry.type, 1});
    output.put(' ');
    output.put_printable(entry.name);
    if (entry.module) {
        output.put("\t[");
        output.put_printable(entry.module);
        output.put(']');
    }
}

void put_entry_line(Output &output, const ksymres_entry &entry) {
    put_entry_text(output, entry);
    output.put('\n');
}

void put_entry_keys(JsonWriter &json, const ksymres_entry &entry) {
    json.key("address").hex(entry.address).field("type", std::string_view(&entry.type, 1));
    json.field("name", entry.name).field("module", entry.module);
}

void put_module_keys(JsonWriter &json, const Module &module) {
    const auto or_null = [](const std::string &text) {
        return text.empty() ? nullptr : text.c_str();
    };
    json.field("module", or_null(module.name)).field("build_id", or_null(module.build_id));
    json.key("regions").begin_array();
    for (const auto &[kind, range] : module.regions) {
        json.begin_object().field("region", region_name(kind));
        json.key("address").hex(range.start);
        json.field("size", number_if(range.size != 0, range.size)).end_object();
    }
    json.end_array();
}

} // namespace ksr
