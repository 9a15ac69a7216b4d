// SPDX-License-Identifier: MIT
//
// What a log says of the kernel and the boot that wrote it.
#pragma once

#include <ksymres/ksymres.h>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ksr {

struct Clue {
    enum Kind {
        kernel_offset, // Kernel Offset: 0x1a00000 from 0xffffffff81000000
        release,    // Linux version 6.1.0, an oops's line of taint flags, perf's or crash's header
        named_boot, // -- Boot 0123abcd... --, or _BOOT_ID, from journalctl
        report,     // a warning or registers: the addresses are those of a running kernel
        warning_call, // warn_slowpath_fmt in a trace: warnings are raised by a call
    };
    Kind kind;
    size_t position;
    std::string text; // the release or the boot ID
    uint64_t slide = 0;
    uint64_t link_address = 0; // zero if KASLR was off
    std::string build_id;      // if the release has one beside it
    bool is_banner = false;    // the release is that of a boot's first line
};

// In the order of the text, which must be plain.
std::vector<Clue> find_clues(std::string_view text);

// Why the clue cannot have come from that kernel and boot, if it cannot.
std::optional<std::string> contradiction(const Clue &clue, const ksymres_kernel &kernel);

} // namespace ksr
