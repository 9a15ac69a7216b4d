// SPDX-License-Identifier: MIT
#pragma once

#include "core/timed_resolver.hpp"
#include "saved/snapshot/followed_snapshot.hpp"
#include "source/symbolizer.hpp"

namespace ksr {

class Follower;

// Names addresses as of a time: it follows the running kernel, or replays a followed snapshot. The
// symbolizer must outlive it. ksymres/history.h has the rules.
class History {
public:
    struct Options {
        const char *path = nullptr;      // of a snapshot to write
        uint64_t memory_limit = 0;       // zero for the default
        std::vector<std::string> inputs; // files that the snapshot must not replace
    };

    History(const Symbolizer &symbolizer, const Options &options);
    ~History();

    // Until this call, which must come before any update, an older snapshot stays as it is.
    void start_writing();
    int fd() const;
    void update();
    // Completes the snapshot, if one is being written.
    void finish();

    uint64_t first() { return names_.first(); }
    uint64_t last() const { return names_.last(); }

    // The flags are KSYMRES_RESOLVE_*. The misses may be null.
    void resolve(uint64_t time, std::span<const uint64_t> addresses, unsigned flags,
                 Symbol *symbols, uint8_t *misses);

private:
    TimedResolver names_;

    std::mutex mutex_; // over the rest
    std::unique_ptr<Follower> follower_;
    std::optional<FollowedSnapshotWriter> file_;
    // An update that failed has lost events, so the history cannot go on.
    std::exception_ptr failure_;
};

} // namespace ksr
