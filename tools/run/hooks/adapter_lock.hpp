// SPDX-License-Identifier: MIT
#pragma once

#include "run/adapters.hpp"

namespace preload {

// Gives one thread the adapters, which it loads on first use. No other thread has them or forks
// meanwhile, the thread cannot be cancelled, and errno is kept.
class AdapterLock {
public:
    AdapterLock();
    AdapterLock(const AdapterLock &) = delete;
    AdapterLock &operator=(const AdapterLock &) = delete;
    ~AdapterLock();

    // False if the adapters cannot be loaded, or if it is they who called the hook.
    explicit operator bool() const { return adapters_ != nullptr; }
    const Adapters *operator->() const { return adapters_; }

private:
    const Adapters *adapters_ = nullptr;
    bool nested_;
    bool alone_; // then locking would be much of the cost of a warm answer, and of no use
    int errno_;
    int cancel_state_ = 0;
};

} // namespace preload
