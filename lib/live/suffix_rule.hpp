// SPDX-License-Identifier: MIT
#pragma once

#include "core/kernel_map.hpp"

namespace ksr {

// False if %pS surely prints the whole name.
bool may_lose_suffix(std::string_view name);

// With clang's LTO, some kernels' %pS strips a suffix that their tables keep: ".llvm.N" in Linux
// 6.1, and anything from a dot or a dollar sign before that. Later ones strip nothing.
class SuffixRule {
public:
    SuffixRule() = default;
    // Compares a function with each kind of suffix with the name that %pS gives its address.
    SuffixRule(const Image &core, const std::function<std::string_view(uint64_t)> &kernel_name);

    std::string_view apply(std::string_view name) const;
    Image apply(Image image) const;

private:
    std::vector<std::string_view> stripped_; // how each such suffix starts
};

} // namespace ksr
