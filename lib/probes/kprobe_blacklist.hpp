// SPDX-License-Identifier: MIT
#pragma once

#include "probes/kernel_access.hpp"

namespace ksr {

// The code in which the kernel refuses a kprobe.
class KprobeBlacklist {
public:
    // From the kernel's own list, or else from debugfs. Nothing if neither can be read.
    static std::optional<KprobeBlacklist> read(const KernelAccess &kernel);

    bool contains(uint64_t address) const;

private:
    explicit KprobeBlacklist(std::vector<Range> ranges);

    std::vector<Range> ranges_; // sorted, and apart from each other
};

} // namespace ksr
