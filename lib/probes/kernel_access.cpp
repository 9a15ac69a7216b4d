// SPDX-License-Identifier: MIT
#include "probes/kernel_access.hpp"

#include "base/error.hpp"
#include "live/ebpf/memory.hpp"

#include <unistd.h>

namespace ksr {
namespace {

constexpr size_t largest_btf = size_t{256} << 20;

// This takes a sixteenth of the system calls that sysfs would.
Bytes copy_btf(KernelMemory &memory) {
    const uint64_t start = memory.address_of("__start_BTF");
    const uint64_t size = memory.address_of("__stop_BTF") - start;
    return start != 0 && size <= largest_btf
               ? Bytes::from(memory.read_bytes(start, size).value_or(""))
               : Bytes{};
}

} // namespace

bool has_sysfs_btf() {
    return access("/sys/kernel/btf/vmlinux", R_OK) == 0;
}

Bytes read_sysfs_btf(const std::string &name) try {
    return Bytes::from(read_file("/sys/kernel/btf/" + name, largest_btf));
} catch (const Error &) {
    return {};
}

KernelAccess::KernelAccess(const Symbolizer &symbolizer) {
    try {
        if (symbolizer.backend() != KSYMRES_BACKEND_KALLSYMS) {
            memory_ = std::make_unique<BpfMemory>();
            btf_ = copy_btf(*memory_);
        }
    } catch (const Error &) {
        memory_.reset(); // the files of tracefs and debugfs will have to do
    }
    if (btf_.view.empty())
        btf_ = read_sysfs_btf("vmlinux");
    try {
        if (!btf_.view.empty())
            layouts_.emplace(btf_);
    } catch (const Error &) {
        btf_ = {};
    }
}

} // namespace ksr
