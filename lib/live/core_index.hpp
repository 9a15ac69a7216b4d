// SPDX-License-Identifier: MIT
#pragma once

#include "live/backend_chain.hpp"

namespace ksr {

// The core kernel's symbols, cached without the slide under the kernel's build ID.
class CoreIndex {
public:
    explicit CoreIndex(BackendChain &chain) : chain_(chain) {}

    // Null unless it has been loaded or built.
    const Image *loaded() const { return core_ ? &*core_ : nullptr; }
    // Null if there is none in the cache.
    const Image *load();
    // From the cache, else from the kernel's memory, else from /proc/kallsyms.
    const Image &load_or_build();
    // The same, but perhaps with only the names that start so.
    Image for_names(std::string_view prefix);

private:
    std::optional<Image> pick_from_cache(std::string_view prefix);
    std::optional<Image> read_from_memory(std::string_view prefix);
    bool matches_kernel(const Image &core);

    BackendChain &chain_;
    std::optional<Image> core_;
    bool looked_in_cache_ = false;
};

} // namespace ksr
