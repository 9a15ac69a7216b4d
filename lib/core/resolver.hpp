// SPDX-License-Identifier: MIT
#pragma once

#include "core/range_cache.hpp"
#include "core/source.hpp"
#include "core/string_pool.hpp"

#include <mutex>

namespace ksr {

// Puts the caches in front of a source, and makes it safe to share between threads.
class Resolver {
public:
    explicit Resolver(Source &source) : source_(source) {}

    // The flags are KSYMRES_RESOLVE_*.
    void resolve(std::span<const uint64_t> addresses, unsigned flags, Symbol *symbols);

    const ksymres_kernel &kernel();

    // Hold this to use the source directly.
    std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }

private:
    struct Call {
        uint64_t bias; // 1 for return addresses
        bool entered = false;
    };

    struct Located {
        const char *name;
        const char *build_id;
        Module module;
    };

    void enter(Call &call);
    void resolve_misses(Call &call, std::span<Symbol *const> misses);
    void ask(const Call &call, std::span<Symbol *const> symbols);
    const RangeCache::Entry *find(uint64_t address) const;
    RangeCache::Entry remember(const Answer &answer, uint64_t address);
    void locate(Call &call, std::span<Symbol> symbols);
    const Located &find_module(const char *name);
    const ksymres_kernel &identify();

    // Only these two are read without the mutex.
    RangeCache forever_;
    std::atomic<const BucketTable *> core_{};

    std::mutex mutex_;
    Source &source_;
    std::optional<std::unique_ptr<const BucketTable>> offered_core_;
    StringPool strings_;
    RangeCache this_generation_;
    RangeCache this_call_;
    std::vector<Located> located_;
    std::optional<uint64_t> generation_;
    std::optional<ksymres_kernel> kernel_;
};

} // namespace ksr
