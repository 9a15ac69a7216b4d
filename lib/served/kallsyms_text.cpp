// SPDX-License-Identifier: MIT
#include "served/kallsyms_text.hpp"

#include "served/kallsyms_line.hpp"

namespace ksr {

void write_kallsyms(TextWriter &text, RunningKernel &kernel, const ModuleSet &modules,
                    std::string_view tail) {
    text.add(modules.core_key, [&](Output &output) {
        for (const Row &row : kernel.core_symbols())
            put_kallsyms_line(output, row);
    });
    for (size_t i = 0; i < modules.modules.size(); ++i)
        text.add(modules.modules[i].key, [&](Output &output) {
            const SymbolTable symbols = kernel.image_of(kernel.modules(modules)[i]).symbols;
            for (const uint32_t index : symbols.starting_with("")) {
                const Row row = symbols.row(index);
                put_kallsyms_line(output, row, modules.modules[i].name);
                // A live patch's references get their values when the patched module loads.
                if (row.name.starts_with(".klp.sym."))
                    text.never_reuse_piece();
            }
        });
    text.add(0, [&](Output &output) { output.put(tail); });
}

} // namespace ksr
