// SPDX-License-Identifier: MIT
#pragma once

#include "base/json_writer.hpp"

#include "core/module.hpp"

namespace ksr {

// The text of %pS. The flags are KSYMRES_FORMAT_*.
void put_symbol(Output &output, const ksymres_symbol &symbol, unsigned flags);

// The same, and a newline.
void put_symbol_line(Output &output, const ksymres_symbol &symbol, unsigned flags);

// The keys of a JSON record, without its braces. The address is null with no symbol, and for a name
// that came without one.
void put_symbol_keys(JsonWriter &json, const ksymres_symbol *symbol, const char *backend);
void put_symbol_keys(Output &output, const ksymres_symbol *symbol, const char *backend);

// Follows those keys for a return address, so that whoever reads the record looks up the call.
inline constexpr std::string_view return_address_key = ",\"return_address\":true";

// A line of /proc/kallsyms.
void put_entry_line(Output &output, const ksymres_entry &entry);
// The same without its newline.
void put_entry_text(Output &output, const ksymres_entry &entry);

// The keys of a JSON record for a line of /proc/kallsyms.
void put_entry_keys(JsonWriter &json, const ksymres_entry &entry);

// The same for a module.
void put_module_keys(JsonWriter &json, const Module &module);

} // namespace ksr
