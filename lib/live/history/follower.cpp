// SPDX-License-Identifier: MIT
#include "live/history/follower.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <sys/timerfd.h>

namespace ksr {
namespace {

constexpr uint64_t shortest_pause = 500'000;

} // namespace

Follower::Follower(Resolver &resolver, SymbolSource &source)
    : kernel_(resolver, source), timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
    kernel_.wake_on(timer_.get());
    if (uevents_.descriptor())
        kernel_.wake_on(uevents_.descriptor().get());
    // So that the history begins only once the code that is there has been copied.
    update();
}

void Follower::update() {
    changes_.time = kernel_.now();
    const Uevents::Summary summary = uevents_.take();
    if (summary.processor_online)
        bpf_.listen();
    modules_.update(summary.modules, previous_, changes_);
    bpf_.update(previous_, changes_);
    previous_ = changes_.time;

    const bool is_waiting = modules_.is_waiting() || bpf_.is_waiting();
    if (summary.modules || !is_waiting)
        pause_ = 0;
    if (changes_.time >= due_ || (is_waiting && pause_ == 0))
        set_timer(is_waiting);
}

// Setting it also makes it unreadable again.
void Follower::set_timer(bool is_waiting) {
    if (is_waiting)
        pause_ = std::clamp(2 * pause_, shortest_pause, one_second);
    const uint64_t pause = is_waiting ? pause_ : one_second;
    const itimerspec once{.it_value = {static_cast<time_t>(pause / one_second),
                                       static_cast<long>(pause % one_second)}};
    due_ = kernel_.now() + pause;
    if (timerfd_settime(timer_.get(), 0, &once, nullptr) != 0)
        throw_errno("cannot set a timer");
}

Changes Follower::look() {
    update();
    return std::exchange(changes_, {});
}

} // namespace ksr
