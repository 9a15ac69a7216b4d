// SPDX-License-Identifier: MIT
#pragma once

#include "kernel/btf.hpp"
#include "source/symbolizer.hpp"

namespace ksr {

// The running kernel's memory and types, as far as the caller may read them.
class KernelAccess {
public:
    // With the kallsyms backend it loads no eBPF program.
    explicit KernelAccess(const Symbolizer &symbolizer);

    // Null without eBPF, or if the kernel has no BTF to give the layouts of its structs.
    KernelMemory *memory() const { return layouts_ ? memory_.get() : nullptr; }
    // Null if the kernel has no BTF, or if it cannot be read.
    const Btf *layouts() const { return layouts_ ? &*layouts_ : nullptr; }
    const Bytes &btf() const { return btf_; }

private:
    std::unique_ptr<KernelMemory> memory_;
    Bytes btf_;
    std::optional<Btf> layouts_;
};

// False in a container that hides it. The BTF of modules is to be had nowhere else.
bool has_sysfs_btf();
// The BTF of a module, or of "vmlinux", from sysfs. Empty if there is none.
Bytes read_sysfs_btf(const std::string &name);

} // namespace ksr
