// SPDX-License-Identifier: MIT
//
// What a log says of the kernel and the boot that wrote it.
#pragma once

#include "oops/boot/boot.hpp"

namespace ksr {

struct BootFact {
    enum Kind {
        kernel_offset,
        banner,       // Linux version 6.1.0
        taint_line,   // CPU: 1 PID: 7 Comm: sh Not tainted 6.1.0 #1
        header,       // the release, from perf or crash
        named_boot,   // -- Boot 0123abcd... --, or _BOOT_ID, from journalctl
        report,       // a warning or registers: the addresses are those of a running kernel
        warning_call, // warn_slowpath_fmt in a trace: warnings are raised by a call
    };
    Kind kind;
    size_t position;
    std::string text; // the release or the boot ID
    KernelOffset offset;
    std::string build_id; // if the release has one beside it
};

// In the order of the text, which must be plain.
std::vector<BootFact> find_boot_facts(std::string_view text);

} // namespace ksr
