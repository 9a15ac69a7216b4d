// SPDX-License-Identifier: MIT
//
// The text of %pS, read and written.
#pragma once

#include "core/answer.hpp"

#include <span>
#include <string>

namespace ksr {

struct SymbolText {
    std::string_view name;
    std::string_view module;
    uint64_t offset = 0;
    uint64_t size = 0;
    std::string_view build_id;
    uint64_t module_offset = 0;
    uint8_t region = KSYMRES_REGION_NONE;
};

// The parts that follow a name. Each removes its part from the text, or returns false and leaves
// both arguments alone.
bool take_offset(std::string_view &text, SymbolText &symbol); // +0x17
bool take_size(std::string_view &text, SymbolText &symbol);   // /0x90
// [zed], [zed BUILD-ID], [zed+0x1a2b0] or [zed:init_text+0x40]
bool take_module(std::string_view &text, SymbolText &symbol);

// Nothing if the text is an address in hex. Whatever follows the symbol is ignored.
std::optional<SymbolText> parse_symbol(std::string_view text);

// %pS does not mark BPF code, but its names differ from those of the core's bpf_ functions.
bool is_bpf_name(std::string_view name);

// As ksymres_format().
size_t format_symbol(const Symbol &symbol, unsigned flags, std::span<char> buffer);
std::string format_symbol(const Symbol &symbol, unsigned flags = 0);

const char *region_name(unsigned region);
// The inverse; KSYMRES_REGION_NONE for any other text.
uint8_t region_named(std::string_view name);

} // namespace ksr
