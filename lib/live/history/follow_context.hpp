// SPDX-License-Identifier: MIT
#pragma once

#include "core/resolver.hpp"
#include "core/timeline.hpp"

namespace ksr {

// What the followers of modules and of BPF code share: a live source, a clock, and what to poll.
class FollowContext {
public:
    FollowContext(Resolver &resolver, SymbolSource &source);

    // The kernel's own CLOCK_MONOTONIC, even in a time namespace.
    uint64_t now() const;

    // These are no older than the call.
    KernelMap map(const Scope &scope);
    uint64_t module_generation();
    Generation overall_generation();

    int fd() const { return poller_.get(); }
    // Makes fd() readable whenever that descriptor is, until it is closed.
    void wake_on(int descriptor);

    // Returns its ID.
    uint64_t add_load(Changes &changes, uint64_t from, std::variant<Image, Span> code) {
        changes.loads.push_back({++last_id_, from, end_of_time, std::move(code)});
        return last_id_;
    }

private:
    Resolver &resolver_;
    SymbolSource &source_;
    Fd poller_;
    int64_t clock_offset_;
    uint64_t last_id_ = 0;
};

} // namespace ksr
