// SPDX-License-Identifier: MIT
#pragma once

#include "core/resolver.hpp"
#include "core/timeline.hpp"

namespace ksr {

// Names the core with a resolver, and all else from a timeline. Safe to share between threads.
class TimedResolver {
public:
    TimedResolver(Resolver &core, std::shared_ptr<Timeline> timeline)
        : core_(core), timeline_(std::move(timeline)), last_(timeline_->last()) {}

    void apply(const Changes &changes);
    uint64_t first();
    uint64_t last() const { return last_.load(); }

    // The flags are KSYMRES_RESOLVE_*. The misses may be null.
    void resolve(uint64_t time, std::span<const uint64_t> addresses, unsigned flags,
                 Symbol *symbols, uint8_t *misses);

private:
    static constexpr size_t chunk_size = 128;
    static constexpr int recent_bits = 12;

    // An answer, and the times for which it holds.
    struct Recent {
        Symbol symbol{};
        uint64_t from = end_of_time;
        uint64_t until = 0;
        unsigned flags = 0;
    };

    void resolve_chunk(uint64_t time, std::span<const uint64_t> addresses, unsigned flags,
                       Symbol *symbols);
    bool find(uint64_t time, uint64_t address, unsigned flags, Symbol &symbol);
    Symbol describe(const Timeline::Found &found, uint64_t address, unsigned flags);

    Resolver &core_;
    std::mutex mutex_;
    const std::shared_ptr<Timeline> timeline_;
    std::atomic<uint64_t> last_;
    StringPool strings_;
    std::vector<Recent> recent_;
};

} // namespace ksr
