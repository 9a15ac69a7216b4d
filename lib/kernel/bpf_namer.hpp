// SPDX-License-Identifier: GPL-2.0-only OR MIT
//
// The eBPF program. It is attached to nothing, and runs only when BPF_PROG_TEST_RUN says so.
#pragma once

#include "os/file.hpp"

#include <array>
#include <cstdint>

namespace ksr {

// The program's whole input and output. It keeps no state, so forked processes can share it.
struct NamerContext {
    struct Slot {
        uint64_t address;
        int64_t length;             // of the text and its NUL, or a negative errno value
        std::array<char, 688> text; // room for a name of 511 bytes and all that may follow
    };

    // Zero asks for `text_start` instead, which the kernel gives only to those who may see
    // addresses in /proc/kallsyms. The program then returns zero or a negative errno value.
    uint64_t count;
    uint64_t text_start;
    std::array<Slot, 8> slots;
};

Fd load_namer();

// Returns what the program does.
int run_namer(const Fd &program, NamerContext &context);

} // namespace ksr
