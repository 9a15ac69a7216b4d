// SPDX-License-Identifier: MIT
//
// What a log or a recording says of the kernel that made it, and whether symbols can be that one's.
#pragma once

#include "oops/text/text_frame.hpp"

#include <optional>
#include <string>
#include <vector>

namespace ksr {

// A name that a text gives to an address of the core kernel.
struct NamedAddress {
    std::string name;
    uint64_t address = 0;
    std::optional<uint64_t> offset;
    uint64_t size = 0;     // zero if it is not shown
    bool is_loose = false; // the word may be no function's name
    uint64_t position = 0; // in the log

    static std::optional<NamedAddress> of(const TextFrame &frame);
};

// Kernel Offset: 0x1a00000 from 0xffffffff81000000
struct KernelOffset {
    uint64_t slide = 0;
    uint64_t link_address = 0; // zero if KASLR was off
};

// Where x86-64 is linked. With KASLR off, it does not print this.
constexpr uint64_t x86_link_address = 0xffffffff81000000;

// Strings are empty where the text does not say.
struct Boot {
    uint64_t start = 0; // in the log
    std::string release;
    std::string build_id;
    std::string boot_id; // without hyphens
    std::optional<KernelOffset> kernel_offset;
    std::vector<NamedAddress> named_addresses; // the first few, and a few more for each report
    bool is_from_kernel = false; // its addresses are a booted kernel's, so KASLR has moved them
    bool has_messages = false;   // some lines are from printk, and not only from a tool
    bool warns_by_call = false;
    bool may_go_on = false; // more of it may come through a pipe
    bool ended = false;     // the log goes on to another boot
    uint64_t version = 0;   // changes whenever more is learnt

    // Why symbols of that kernel cannot be of this boot's build, or of this very boot. Nothing if
    // they can.
    std::optional<std::string> contradicts_build(const ksymres_kernel &kernel) const;
    std::optional<std::string> contradicts_boot(const ksymres_kernel &kernel) const;
};

enum class BuildMatch { same, different, unknown };
// Either may be empty. Older versions of perf pad a short build ID with zeros.
BuildMatch compare_build_ids(std::string_view one, std::string_view other);

} // namespace ksr
