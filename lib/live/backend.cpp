// SPDX-License-Identifier: MIT
#include "live/backend.hpp"

#include "core/spans.hpp"
#include "host/proc_modules.hpp"
#include "live/ebpf/loading.hpp"

namespace ksr {

std::vector<Module> Backend::modules(std::string_view name) {
    std::vector<Module> found;
    for (const ListedModule &listed : read_proc_modules())
        if (name.empty() || listed.name == name)
            found.push_back(describe_module(listed));
    return found;
}

void add_bpf_spans(KernelMap &map, std::vector<Span> spans) {
    // Our own programs will have gone by the time anyone reads the list.
    std::erase_if(spans, [](const Span &span) { return is_own_program(span.name); });
    set_bpf_code(map, std::move(spans));
}

} // namespace ksr
