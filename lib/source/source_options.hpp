// SPDX-License-Identifier: MIT
#pragma once

#include "source/symbolizer.hpp"

namespace ksr {

inline constexpr auto live_backends = {KSYMRES_BACKEND_AUTO, KSYMRES_BACKEND_MODULE,
                                       KSYMRES_BACKEND_NETLINK, KSYMRES_BACKEND_BPF,
                                       KSYMRES_BACKEND_KALLSYMS};

// The options that say where symbols come from.
struct SourceOptions {
    std::string backend = "auto";
    std::string kallsyms;
    std::string vmlinux;
    std::string snapshot;
    std::string vmcore;
    std::string slide;
    std::string at;
    bool guess = false;
    bool is_long_lived = false; // other runs attach nothing to the kernel
    bool tells_reasons = true;  // on standard error, once for each reason why an address is unknown

    // The source's file; empty for the running kernel.
    std::string path() const { return kallsyms + vmlinux + vmcore + snapshot; }
    bool is_live() const {
        return kallsyms.empty() && vmlinux.empty() && snapshot.empty() && vmcore.empty();
    }
    // Moves each path to the option for its kind of file, so that it does not matter which one the
    // user chose. A pipe stays where it is, and open() tells its kind.
    void sort_files_by_kind();
    // `asks_by_time` drops the warning that a followed snapshot needs times.
    Symbolizer open(bool asks_by_time = false) const;
};

} // namespace ksr
