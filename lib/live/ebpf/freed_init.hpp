// SPDX-License-Identifier: MIT
#pragma once

#include "kernel/modules.hpp"

namespace ksr {

// If ftrace is in use while a module loads, it keeps the names of the module's init functions, and
// %pS prints them for whatever takes their place.
class FreedInitReader {
public:
    // Reads nothing if the kernel has no such list.
    FreedInitReader(KernelMemory &memory, const Btf &btf);

    // In the order in which %pS tries them. Throws TornRead.
    std::vector<Span> read(KernelMemory &memory, const std::vector<ModuleInMemory> &modules) const;

private:
    struct Layout {
        KernelList maps, functions;
        Btf::Member module, first_function, name, start, size;
    };

    uint64_t head_;
    std::optional<Layout> layout_;
};

} // namespace ksr
