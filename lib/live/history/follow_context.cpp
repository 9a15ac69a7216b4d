// SPDX-License-Identifier: MIT
#include "live/history/follow_context.hpp"

#include "base/clock.hpp"
#include "base/error.hpp"

#include <sys/epoll.h>

namespace ksr {
namespace {

// The first line is "monotonic SECONDS NANOSECONDS".
int64_t time_namespace_offset() {
    const std::string offsets = try_read_file("/proc/self/timens_offsets").value_or("");
    if (!offsets.starts_with("monotonic "))
        return 0;
    char *rest = nullptr;
    const int64_t seconds = std::strtoll(&offsets[offsets.find(' ')], &rest, 10);
    return seconds * int64_t{one_second} + std::strtoll(rest, nullptr, 10);
}

} // namespace

FollowContext::FollowContext(Resolver &resolver, SymbolSource &source)
    : resolver_(resolver), source_(source), clock_offset_(time_namespace_offset()) {
    poller_ = Fd(epoll_create1(EPOLL_CLOEXEC));
    if (!poller_)
        throw_errno("cannot make a descriptor to poll");
}

uint64_t FollowContext::now() const {
    return read_clock(CLOCK_MONOTONIC).count() - clock_offset_;
}

KernelMap FollowContext::map(const Scope &scope) {
    const auto held = resolver_.lock();
    return source_.map(scope);
}

uint64_t FollowContext::module_generation() {
    const auto held = resolver_.lock();
    return source_.generation(Lifetime::modules);
}

Generation FollowContext::overall_generation() {
    const auto held = resolver_.lock();
    return source_.overall_generation();
}

void FollowContext::wake_on(int descriptor) {
    epoll_event readable{.events = EPOLLIN};
    if (epoll_ctl(poller_.get(), EPOLL_CTL_ADD, descriptor, &readable) != 0)
        throw_errno("cannot poll for the kernel's changes");
}

} // namespace ksr
