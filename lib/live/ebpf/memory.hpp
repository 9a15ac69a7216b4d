// SPDX-License-Identifier: GPL-2.0-only OR MIT
//
// The running kernel's memory, through bpf_probe_read_kernel, which no address can make fault.
#pragma once

#include "base/shared_memory.hpp"
#include "kernel/memory.hpp"
#include "kernel/vmcoreinfo.hpp"
#include "live/ebpf/lookup_program.hpp"

namespace ksr {

// For one thread at a time.
class BpfMemory final : public KernelMemory {
public:
    // A 32-bit sequence count of the kernel's, and the value that it had.
    struct Guard {
        uint64_t address = 0;
        uint64_t value = 0;
    };

    // The look-up program has applied the access rule. EOPNOTSUPP under lockdown.
    // A caller that has applied the rule itself, and only reads, may give none.
    explicit BpfMemory(std::shared_ptr<LookupProgram> lookup = std::make_shared<LookupProgram>());

    bool read(uint64_t address, void *buffer, size_t size) override {
        return read(address, buffer, size, {});
    }
    // Also false unless the guard holds just before and just after.
    bool read(uint64_t address, void *buffer, size_t size, Guard guard);

    uint64_t address_of(std::string_view name) override { return lookup_->address_of(name); }

    bool kernel_lacks_modules() { return lookup_->kernel_lacks_modules(); }

    // Where /proc/kallsyms lists the copying program.
    uint64_t program_address() const;

    // ENOENT without KALLSYMS_ALL or crash support.
    VmcoreInfo vmcoreinfo();

private:
    struct Program {
        explicit Program(const Fd &map);

        Fd code;
        SharedMemory output;
        ForkMark mark; // processes must not share the output
    };

    void load();

    std::shared_ptr<LookupProgram> lookup_;
    std::unique_ptr<Program> program_;
};

// The address of a variable of the core. ENOENT without KALLSYMS_ALL.
uint64_t variable_address(KernelMemory &memory, const char *name);

// The count with which a latch tree starts.
uint64_t read_sequence(KernelMemory &memory, uint64_t tree);

// Reads fail from the moment that a list has changed, so nothing stale is followed.
class GuardedMemory final : public KernelMemory {
public:
    GuardedMemory(BpfMemory &memory, BpfMemory::Guard guard) : memory_(memory), guard_(guard) {}

    bool read(uint64_t address, void *buffer, size_t size) override {
        return memory_.read(address, buffer, size, guard_);
    }
    uint64_t address_of(std::string_view name) override { return memory_.address_of(name); }

private:
    BpfMemory &memory_;
    BpfMemory::Guard guard_;
};

} // namespace ksr
