// SPDX-License-Identifier: MIT
#pragma once

#include "live/backend_chain.hpp"
#include "live/suffix_rule.hpp"

namespace ksr {

// The core kernel's symbols, cached without the slide under the kernel's build ID.
class CoreIndex {
public:
    explicit CoreIndex(BackendChain &chain) : chain_(chain) {}

    // With the names that %pS prints. Null until a table has been loaded or built, and if it has
    // failed its check.
    const Image *for_addresses() const { return printed_ ? &*printed_ : nullptr; }
    // A table has been built that names some address otherwise than %pS does.
    bool contradicts_kernel() const { return contradicts_kernel_; }
    const SuffixRule &suffix_rule() const { return suffix_rule_; }

    // Whether there is a table by now.
    bool load();
    // From the cache, else from the kernel's memory, else from /proc/kallsyms.
    const Image &load_or_build();
    // The same, but perhaps with only the names that start so.
    Image for_names(std::string_view prefix);

private:
    std::optional<Image> pick_from_cache(std::string_view prefix);
    std::optional<Image> read_from_memory(std::string_view prefix);
    bool matches_kernel(const Image &core);
    bool adopt(const Image &core);

    BackendChain &chain_;
    std::optional<Image> core_;
    std::optional<Image> printed_;
    SuffixRule suffix_rule_;
    bool contradicts_kernel_ = false;
    bool looked_in_cache_ = false;
};

} // namespace ksr
