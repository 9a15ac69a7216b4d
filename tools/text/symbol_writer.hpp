// SPDX-License-Identifier: MIT
#pragma once

#include "text/output.hpp"

#include <ksymres/ksymres.hpp>

namespace tool {

// The text of %pS, and a newline. The flags are KSYMRES_FORMAT_*.
void put_symbol_line(Output &output, const ksymres_symbol &symbol, unsigned flags);

// The keys of a JSON record, without its braces. With no symbol, the address is null too.
void put_symbol_keys(Output &output, const ksymres_symbol *symbol, const char *backend);

// A line of /proc/kallsyms.
void put_entry_line(Output &output, const ksymres_entry &entry);

// As a JSON string, because JavaScript rounds 64-bit numbers.
void put_json_address(Output &output, uint64_t address);

} // namespace tool
