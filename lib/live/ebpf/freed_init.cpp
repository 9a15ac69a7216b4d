// SPDX-License-Identifier: MIT
#include "live/ebpf/freed_init.hpp"

#include <algorithm>

namespace ksr {

FreedInitReader::FreedInitReader(KernelMemory &memory, const Btf &btf)
    : head_(memory.address_of("ftrace_mod_maps")) {
    if (head_ != 0)
        layout_ = {{btf, "ftrace_mod_map", "list"},
                   {btf, "ftrace_mod_func", "list"},
                   btf.required_member("ftrace_mod_map", "mod"),
                   btf.required_member("ftrace_mod_map", "funcs"),
                   btf.required_member("ftrace_mod_func", "name"),
                   btf.required_member("ftrace_mod_func", "ip"),
                   btf.required_member("ftrace_mod_func", "size")};
}

std::vector<Span> FreedInitReader::read(KernelMemory &memory,
                                        const std::vector<ModuleInMemory> &modules) const {
    std::vector<Span> spans;
    if (!layout_)
        return spans;
    layout_->maps.walk(memory, head_, [&](uint64_t address, const KernelStruct &map) {
        const auto owner =
            std::ranges::find(modules, map.number(layout_->module), &ModuleInMemory::address);
        // One that is loading is still adding to its list, and one that is going may have freed it.
        if (owner == modules.end() || !owner->live)
            return;
        const auto add = [&](uint64_t, const KernelStruct &function) {
            const Range code{function.number(layout_->start), function.number(layout_->size)};
            spans.push_back({code, code.start, code.size, KSYMRES_STATUS_MODULE,
                             read_string(memory, function.number(layout_->name)),
                             owner->module.name});
        };
        layout_->functions.walk(memory, address + layout_->first_function.offset, add);
    });
    return spans;
}

} // namespace ksr
