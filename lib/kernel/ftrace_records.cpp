// SPDX-License-Identifier: MIT
#include "kernel/ftrace_records.hpp"

namespace ksr {
namespace {

uint64_t require_ftrace(uint64_t ftrace_pages_start) {
    if (ftrace_pages_start == 0)
        throw Error(ENOENT, "the kernel does not list ftrace's records, as without "
                            "DYNAMIC_FTRACE or KALLSYMS_ALL");
    return ftrace_pages_start;
}

uint64_t disabled_flag(const Btf &btf) {
    if (const std::optional<int64_t> flag = btf.enum_value("FTRACE_FL_DISABLED"))
        return *flag;
    throw Error(ENOTSUP, "the kernel's types have no FTRACE_FL_DISABLED");
}

} // namespace

FtraceReader::FtraceReader(uint64_t ftrace_pages_start, const Btf &btf)
    : head_(require_ftrace(ftrace_pages_start)), order_(btf.byte_order()),
      next_(btf.required_member("ftrace_page", "next")),
      records_(btf.required_member("ftrace_page", "records")),
      count_(btf.required_member("ftrace_page", "index")),
      address_(btf.required_member("dyn_ftrace", "ip")),
      flags_(btf.required_member("dyn_ftrace", "flags")),
      page_size_(btf.size_of("ftrace_page").value_or(0)),
      record_size_(btf.size_of("dyn_ftrace").value_or(0)), disabled_flag_(disabled_flag(btf)) {}

std::vector<FtracePage> FtraceReader::pages(KernelMemory &memory) const {
    constexpr size_t most_pages = 1 << 16;
    constexpr size_t most_records = 1 << 22;
    std::vector<FtracePage> found;
    uint64_t address = KernelStruct(memory, head_, next_.size, order_).number({0, next_.size});
    for (size_t seen = 0; address != 0; ++seen) {
        const KernelStruct page(memory, address, page_size_, order_);
        const uint64_t records = page.number(records_);
        const uint64_t count = page.number(count_);
        if (seen == most_pages || count > most_records)
            throw TornRead();
        if (count != 0)
            found.push_back({records, count,
                             KernelStruct(memory, records, record_size_, order_).number(address_)});
        address = page.number(next_);
    }
    return found;
}

std::vector<FtraceRecord> FtraceReader::records(KernelMemory &memory,
                                                const FtracePage &page) const {
    const KernelStruct array(memory, page.records, page.count * record_size_, order_);
    std::vector<FtraceRecord> found(page.count);
    for (size_t i = 0; i < found.size(); ++i)
        found[i] = {array.number(address_, i * record_size_),
                    (array.number(flags_, i * record_size_) & disabled_flag_) != 0};
    return found;
}

} // namespace ksr
