// SPDX-License-Identifier: MIT
//
// ftrace has one record for each place where it can patch a call in. available_filter_functions
// lists them in the order in which they are kept.
#pragma once

#include "kernel/structs.hpp"

namespace ksr {

struct FtraceRecord {
    uint64_t address; // of the call, which is at or a few bytes after its function's start
    // Nothing can attach here: the function is a weak one that was overridden, and has no symbol.
    // A module's records are also disabled while it loads.
    bool disabled;
};

// An array of records, sorted by address. All belong to the core, or all to one module.
struct FtracePage {
    uint64_t records;
    uint64_t count;
    uint64_t first_address;
};

// The kernel changes the records only while a module is loading or unloading. So what was read is
// true if the same modules were all live before and after. The methods throw TornRead.
class FtraceReader {
public:
    // ENOENT without CONFIG_DYNAMIC_FTRACE or KALLSYMS_ALL. ENOTSUP if the types are unexpected.
    FtraceReader(uint64_t ftrace_pages_start, const Btf &btf);

    // The core's first, then each module's, oldest first. None is empty.
    std::vector<FtracePage> pages(KernelMemory &memory) const;
    std::vector<FtraceRecord> records(KernelMemory &memory, const FtracePage &page) const;

private:
    uint64_t head_;
    std::endian order_;
    Btf::Member next_, records_, count_, address_, flags_;
    size_t page_size_, record_size_;
    uint64_t disabled_flag_;
};

} // namespace ksr
