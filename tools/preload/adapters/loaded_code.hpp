// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace preload {

// What the changing part of /proc/kallsyms depends on. It is far cheaper to read than that file.
struct LoadedCode {
    std::string modules; // empty if there are none
    std::vector<uint32_t> bpf_programs;
    std::vector<uint32_t> bpf_links;

    // Throws if this process may not list BPF programs.
    static LoadedCode now();

    // Dispatchers count as trampolines.
    bool may_have_bpf_trampolines() const;

    bool operator==(const LoadedCode &) const = default;
};

} // namespace preload
