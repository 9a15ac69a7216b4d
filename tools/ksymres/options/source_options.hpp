// SPDX-License-Identifier: MIT
#pragma once

#include "ksymres/options/flags.hpp"

#include <ksymres/ksymres.hpp>

namespace ksr::tool {

// The options that say where symbols come from.
struct SourceOptions {
    std::string backend = "auto";
    std::string kallsyms;
    std::string vmlinux;
    std::string snapshot;
    std::string vmcore;
    std::string slide;
    std::string at;
    bool is_long_lived = false; // other runs attach nothing to the kernel

    void declare(Flags &flags);
    bool is_live() const {
        return kallsyms.empty() && vmlinux.empty() && snapshot.empty() && vmcore.empty();
    }
    // `asks_by_time` drops the warning that a followed snapshot needs times.
    ksymrespp::Resolver open(bool asks_by_time = false) const;
};

} // namespace ksr::tool
