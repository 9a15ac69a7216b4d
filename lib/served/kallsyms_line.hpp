// SPDX-License-Identifier: MIT
#pragma once

#include "base/output.hpp"
#include "core/symbol_table.hpp"

namespace ksr {

// As the kernel writes it, with no character escaped. The module is empty for the core.
inline void put_kallsyms_line(Output &output, const Row &row, std::string_view module = {}) {
    output.put_hex(row.address, 2 * sizeof(void *));
    char *type = output.room(3);
    type[0] = type[2] = ' ';
    type[1] = row.type;
    output.keep(3);
    output.put(row.name);
    if (!module.empty()) {
        output.put("\t[");
        output.put(module);
        output.put(']');
    }
    output.put('\n');
}

} // namespace ksr
