// SPDX-License-Identifier: MIT
#pragma once

#include "kernel/modules.hpp"
#include "kernel/packed_kallsyms.hpp"
#include "live/ebpf/memory.hpp"
#include "served/kallsyms_tail.hpp"
#include "served/module_set.hpp"
#include "served/run_folder.hpp"

namespace ksr {

// The running kernel's tables, through eBPF. It reads each only when it is needed, and keeps the
// addresses and offsets that lead to them in /run, since finding those is most of the work.
// The caller must already have shown that it may see kernel addresses.
class RunningKernel final : public KernelMemory {
public:
    // The variables that address_of() knows.
    static constexpr std::array<std::string_view, 14> variables{"_stext",
                                                                "__start_BTF",
                                                                "__stop_BTF",
                                                                "modules",
                                                                "mod_tree",
                                                                "ftrace_pages_start",
                                                                "ftrace_mod_maps",
                                                                "bpf_tree",
                                                                "ftrace_ops_trampoline_list",
                                                                "bpf_kallsyms",
                                                                "bpf_jit_harden",
                                                                "bpf_jit_kallsyms",
                                                                "kprobe_insn_slots",
                                                                "kprobe_optinsn_slots"};
    using Addresses = std::array<uint64_t, variables.size()>;

    struct Layout {
        Addresses addresses;
        KallsymsTail kallsyms_tail;
    };

    explicit RunningKernel(const RunFolder &folder) : folder_(folder) {}

    bool read(uint64_t address, void *buffer, size_t size) override {
        return copier_.read(address, buffer, size, guard_);
    }
    uint64_t address_of(std::string_view name) override;

    BpfMemory &copier() { return copier_; }
    const Layout &layout();
    const Btf &btf();
    const std::vector<Row> &core_symbols();

    // In the order of the set. Throws ModulesChanging unless they are that set, and all live.
    // From the first call on, reads fail once a module has come or gone.
    const std::vector<ModuleInMemory> &modules(const ModuleSet &set);
    Image image_of(const ModuleInMemory &module) { return module_reader_->image(*this, module); }

private:
    Addresses find_variables();

    const RunFolder &folder_;
    BpfMemory copier_{nullptr};
    BpfMemory::Guard guard_;
    std::optional<Addresses> addresses_;
    std::optional<Layout> layout_;
    std::optional<Btf> btf_;
    std::optional<UnpackedKallsyms> core_;
    std::optional<ModuleReader> module_reader_;
    std::optional<std::vector<ModuleInMemory>> modules_;
};

} // namespace ksr
