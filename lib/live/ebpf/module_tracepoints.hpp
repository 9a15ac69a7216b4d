// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include "base/shared_memory.hpp"

#include <vector>

namespace ksr {

// The times of the tracepoints module_load and module_free. A module holds its memory at both: the
// first comes before its init function runs, and the second after its exit function has.
class ModuleTracepoints {
public:
    struct Batch {
        std::vector<uint64_t> loads;
        std::vector<uint64_t> frees;
        bool lost = false; // there may have been others
    };

    ModuleTracepoints();

    int fd() const { return ring_.get(); }
    // Those since the last call.
    Batch take();

private:
    Fd ring_;
    SharedMemory consumer_;
    SharedMemory producer_; // and the records, twice in a row
    Fd loads_;
    Fd frees_;
};

} // namespace ksr
