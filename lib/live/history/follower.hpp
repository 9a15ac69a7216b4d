// SPDX-License-Identifier: MIT
#pragma once

#include "host/uevents.hpp"
#include "live/history/bpf_follower.hpp"
#include "live/history/module_follower.hpp"

namespace ksr {

// Turns what happens to the running kernel's code into changes to a timeline. For one thread at a
// time.
class Follower {
public:
    // The source is live, and the resolver is the one in front of it.
    Follower(Resolver &resolver, SymbolSource &source);

    // Readable when look() is due.
    int fd() const { return kernel_.fd(); }
    bool in_child() const { return mark_.in_child(); }

    // The first has all the code that is loaded.
    Changes look();

private:
    void update();
    void set_timer(bool is_waiting);

    ForkMark mark_;
    FollowContext kernel_;
    Uevents uevents_;
    Fd timer_;
    ModuleFollower modules_{kernel_};
    BpfFollower bpf_{kernel_};

    Changes changes_;
    uint64_t previous_ = 0;
    uint64_t pause_ = 0;
    uint64_t due_ = 0;
};

} // namespace ksr
