// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include "live/ebpf/memory.hpp"

namespace ksr {

// Calls %pS on a module's address, which is safe only while that module keeps its memory: see
// docs/security.md. The program checks the sequence count of the kernel's tree of modules and makes
// the call within one RCU read-side section, and the kernel frees a module only a grace period
// after that count has moved.
class GuardedSprint {
public:
    GuardedSprint();

    // The address lies in a module that was live, with no init regions, while the guard held.
    // Nothing if %pS prints hex. Throws TornRead if the guard holds no longer.
    std::optional<uint64_t> size_at(uint64_t address, BpfMemory::Guard guard);

private:
    Fd output_;
    Fd program_;
};

} // namespace ksr
