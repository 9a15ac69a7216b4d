// SPDX-License-Identifier: MIT
//
// What adapters.so offers hooks.so. The hooks make one call at a time, and nothing throws.
#pragma once

#include "served/served_file.hpp"

#include <cstdint>

struct tep_handle;

namespace preload {

// BCC's struct bcc_symbol.
struct BccSymbol {
    const char *name;
    const char *demangle_name;
    const char *module;
    uint64_t offset;
};

// After `declined`, the hook lets the tool do what it would have done alone.
enum class Reply { declined, unknown, found };

struct Adapters {
    // Puts a copy in the place of a descriptor of the real file, or leaves it as it is.
    void (*replace_with_copy)(ksr::ServedFile file, int fd);

    Reply (*bcc_address)(uint64_t address, BccSymbol *symbol);
    Reply (*bcc_name)(const char *name, uint64_t *address);

    // Null unless trace_function() can stand in for this kallsyms text. Else the few lines of it
    // that libtraceevent needs in its own table.
    const char *(*adopt_trace)(tep_handle *trace, const char *kallsyms);
    // The name, or null. Moves the address to the start of the symbol.
    const char *(*trace_function)(tep_handle *trace, uint64_t *address, const char **module);
    // The rest of the text that was adopted, for the caller to free(), or null.
    char *(*trace_text)(tep_handle *trace);
    void (*forget_trace)(tep_handle *trace);
};

} // namespace preload

extern "C" const preload::Adapters ksymres_adapters;
