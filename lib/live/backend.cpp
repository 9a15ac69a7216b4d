// SPDX-License-Identifier: MIT
#include "live/backend.hpp"

#include "core/spans.hpp"
#include "host/proc_modules.hpp"
#include "live/ebpf/loading.hpp"
#include "live/ebpf/tracepoint_counter.hpp"
#include "live/kernel_features.hpp"

namespace ksr {

Backend::Backend(ChangeDetector::Source modules, ChangeDetector::Source bpf)
    : module_changes_(std::move(modules)), bpf_changes_(reopened_on_cpu_hotplug(std::move(bpf))) {}

// A trampoline's or dispatcher's event comes after its name has gone.
bool Backend::may_cache_bpf(const Answer &answer) {
    if (answer.name.find("bpf_prog_") == std::string_view::npos ||
        bpf_programs_.is_loaded(answer.start))
        return true;
    uncached_generation_ = next_generation();
    return false;
}

std::vector<Module> Backend::modules(std::string_view name) {
    std::vector<Module> found;
    for (const ListedModule &listed : read_proc_modules())
        if (name.empty() || listed.name == name)
            found.push_back(describe_module(listed, modules_are_contiguous()));
    return found;
}

void mark_as_freed_init(Answer &answer, uint64_t address) {
    answer.reach = {address, 1};
    answer.lifetime = Lifetime::call;
    answer.freed = answer.guessed = true;
    answer.reason = "it is freed init memory of a module, which other code may have taken";
}

// The kernel drops a module's undefined symbols together with those of its init regions.
bool may_have_init_symbols(const Image &module) {
    for (size_t i = 0; !module.module.complete && i < module.symbols.size(); ++i)
        if ((module.symbols.type(i) | 0x20) == 'u')
            return true;
    return false;
}

void add_bpf_spans(KernelMap &map, std::vector<Span> spans) {
    // Our own programs will have gone by the time anyone reads the list.
    std::erase_if(spans, [](const Span &span) { return is_own_program(span.name); });
    set_bpf_code(map, std::move(spans));
}

} // namespace ksr
