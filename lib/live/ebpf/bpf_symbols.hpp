// SPDX-License-Identifier: MIT
#pragma once

#include "core/kernel_map.hpp"
#include "kernel/structs.hpp"
#include "live/ebpf/memory.hpp"

namespace ksr {

// The kernel's own record of BPF programs, trampolines and dispatchers. Its methods throw TornRead
// if that changes under them.
class BpfSymbols {
public:
    BpfSymbols(BpfMemory &memory, const Btf &btf);

    // Changes whenever a symbol comes or goes.
    uint64_t sequence();

    // Searches the tree as %pS does, so the cost hardly depends on the number of programs.
    std::optional<Span> find(uint64_t address, uint64_t sequence);

    // What /proc/kallsyms lists, which is nothing if the JIT is hardened.
    std::vector<Span> list();

private:
    Span to_span(const KernelStruct &symbol) const;

    BpfMemory &memory_;
    uint64_t tree_;
    KernelList list_;
    Btf::Member start_, end_, name_, nodes_, roots_, left_, right_;
};

} // namespace ksr
