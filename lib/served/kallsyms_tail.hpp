// SPDX-License-Identifier: MIT
#pragma once

#include "base/output.hpp"
#include "kernel/structs.hpp"
#include "live/ebpf/memory.hpp"

namespace ksr {

// The lines of /proc/kallsyms that follow the modules': the freed init functions that ftrace
// remembers, ftrace's trampolines, BPF code, and the pages of kprobes. Nothing announces a change
// of all of these, so they are read at every open.
//
// An object holds only addresses and offsets, so its bytes can be kept for the rest of the boot.
class KallsymsTail {
public:
    KallsymsTail(KernelMemory &memory, const Btf &btf);

    // It leaves out the copier's program, and those of ksymres that have been closed. The kernel
    // lists a program for a moment after that, and they are only there because of the copying.
    // Throws TornRead if the lists do not hold still.
    std::string read(BpfMemory &copier) const;

private:
    using Member = Btf::Member;

    struct FreedInit {
        uint64_t head;
        KernelList maps, functions;
        Member module, module_name, first_function, name, address;
    };
    struct Trampolines {
        uint64_t head;
        KernelList list;
        Member address;
    };
    struct BpfCode {
        uint64_t head, tree, hardened, listed;
        KernelList list;
        Member address, name;
        Member symbol_in_program, references; // both in struct bpf_prog_aux
    };
    struct KprobePages {
        std::array<uint64_t, 2> caches; // zero for one that the kernel lacks
        KernelList list;
        Member first_page, name, address;
    };

    void put_ftrace_lines(Output &output, KernelMemory &memory) const;
    void put_kprobe_lines(Output &output, KernelMemory &memory) const;
    void put_bpf_lines(Output &output, BpfMemory &copier) const;
    std::string read_once(BpfMemory &copier) const;

    std::optional<FreedInit> freed_init_;
    std::optional<Trampolines> trampolines_;
    BpfCode bpf_;
    std::optional<KprobePages> kprobes_;
};

} // namespace ksr
