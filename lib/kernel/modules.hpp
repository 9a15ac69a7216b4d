// SPDX-License-Identifier: MIT
//
// Modules as a kernel's memory holds them, running or dumped.
#pragma once

#include "core/kernel_map.hpp"
#include "kernel/structs.hpp"

namespace ksr {

struct ModuleInMemory {
    // With every region and its size. Its build ID only if the kernel has STACKTRACE_BUILD_ID.
    Module module;
    uint64_t address = 0; // of its struct module
    uint64_t table = 0;   // of the struct mod_kallsyms in use
    uint64_t exports = 0;
    uint64_t export_count = 0;
    bool formed = false; // until then %pS does not see it
    bool live = false;   // it has finished loading, and is not on its way out
};

// Its methods throw TornRead.
class ModuleReader {
public:
    // ENOTSUP if the kernel's types are not as expected.
    explicit ModuleReader(const Btf &btf);

    // Newest first. The head is the address of the symbol `modules`.
    std::vector<ModuleInMemory> list(KernelMemory &memory, uint64_t head) const;

    // One of those, read again.
    ModuleInMemory at(KernelMemory &memory, uint64_t address) const {
        return describe(address, {memory, address, list_.struct_size(), order_});
    }

    // Its lines of /proc/kallsyms, searched as the kernel searches them. If its regions are
    // separate allocations, the data rule is unknown.
    Image image(KernelMemory &memory, const ModuleInMemory &module) const;

    // False if no name in its table has this text. It costs far less than the image.
    bool may_have_name(KernelMemory &memory, const ModuleInMemory &module,
                       std::string_view text) const;

private:
    using Member = Btf::Member;

    // A region is the part of an allocation between two of its sizes.
    struct RegionLayout {
        ksymres_region kind;
        Member base;
        std::optional<Member> from;
        Member to;
    };

    static std::vector<RegionLayout> region_layouts(const Btf &btf);
    ModuleInMemory describe(uint64_t address, const KernelStruct &raw) const;
    void mark_exports(KernelMemory &memory, const ModuleInMemory &module,
                      std::vector<Row> &rows) const;

    std::endian order_;
    KernelList list_;
    Member name_, state_, table_, core_table_, exports_, export_count_;
    std::optional<Member> build_id_;
    Member symbols_, symbol_count_, strings_, types_;
    bool exports_are_relative_;
    std::vector<RegionLayout> regions_;
    uint64_t live_state_, unformed_state_;
    DataRule data_rule_;
};

} // namespace ksr
