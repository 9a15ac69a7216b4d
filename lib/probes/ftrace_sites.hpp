// SPDX-License-Identifier: MIT
#pragma once

#include "kernel/ftrace_records.hpp"
#include "probes/kernel_access.hpp"

#include <unordered_map>

namespace ksr {

// The places where ftrace can patch a call into a function. They come from ftrace's own records if
// the kernel's memory can be read, and otherwise from its lists in tracefs, which are much slower.
class FtraceSites {
public:
    explicit FtraceSites(const KernelAccess &kernel);

    // Empty, or why neither could be read.
    const std::string &failure() const { return failure_; }

    // False for the list that tracefs has before Linux 6.5, which has only names.
    bool have_addresses() const { return times_listed_.empty(); }

    // The first site in the range. TornRead if the module's records have just been freed.
    std::optional<FtraceRecord> first_in(Range range);

    // Without addresses: how many functions of this name have a site. The core's module is empty.
    size_t times_listed(std::string_view name, std::string_view module) const;

private:
    struct Page {
        FtracePage page;
        std::vector<FtraceRecord> records; // empty until they are needed
    };

    bool find_records(const KernelAccess &kernel);
    void read_list();

    std::string failure_;
    KernelMemory *memory_ = nullptr;
    std::optional<FtraceReader> reader_;
    std::vector<Page> pages_; // by address
    std::string list_;
    std::unordered_map<std::string_view, size_t> times_listed_; // by NAME or NAME [MODULE]
};

} // namespace ksr
