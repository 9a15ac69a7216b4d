// SPDX-License-Identifier: MIT
#pragma once

#include "probes/ftrace_sites.hpp"

namespace ksr {

// The functions that the running kernel lists in available_filter_functions.
class TraceableFunctions {
public:
    // The symbolizer must outlive this. A Failure if ftrace's sites cannot be read.
    explicit TraceableFunctions(const Symbolizer &symbolizer);

    // The symbol is any place in the function. Its name may be that of an alias, which the kernel
    // does not list.
    bool contains(const ksymres_symbol &symbol);

private:
    const Symbolizer &symbolizer_;
    KernelAccess kernel_;
    FtraceSites sites_;
};

} // namespace ksr
