// SPDX-License-Identifier: MIT
#pragma once

#include "core/kernel_map.hpp"
#include "core/target.hpp"
#include "kernel/btf.hpp"
#include "kernel/vmcoreinfo.hpp"

namespace ksr {

// By the start of a file, of which it needs this much. A process's core file counts too.
constexpr size_t dump_magic_size = 18;
bool is_dump(std::string_view start);

class DumpFile;

// The memory of a kernel in a file from kdump, makedumpfile or QEMU. It reads only the pages that
// are asked for. One thread uses it at a time.
class Dump final : public KernelMemory {
public:
    // EBADMSG if the file is no dump of a kernel, or is damaged. ELIBACC without libkdumpfile.
    explicit Dump(const std::string &path);
    ~Dump() override;

    bool read(uint64_t address, void *buffer, size_t size) override;
    uint64_t address_of(std::string_view name) override;

    const VmcoreInfo &info() const { return info_; }
    const Target &target() const { return target_; }

    // The core's symbols, and those of modules and BPF programs if the kernel has BTF.
    KernelMap map();
    // What that had to leave out, as a message. Empty if nothing.
    const std::string &omission() const { return omission_; }
    // ENOENT if there is none. Unlike Btf::read(), it needs no KALLSYMS_ALL.
    Btf read_btf();
    // The kernel's messages, as dmesg prints them. EBADMSG if they cannot be read.
    std::string log();

private:
    const SymbolTable &core();
    void add_loaded_code(KernelMap &map);

    std::string path_;
    std::unique_ptr<DumpFile> file_;
    VmcoreInfo info_;
    Target target_;
    std::optional<SymbolTable> core_;
    std::string omission_;
};

} // namespace ksr
