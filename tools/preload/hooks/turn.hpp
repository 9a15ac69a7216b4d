// SPDX-License-Identifier: MIT
#pragma once

#include "preload/adapters.hpp"

namespace preload {

// One thread's turn with the adapters, which it loads on first use. No other thread has a turn or
// forks meanwhile, the thread cannot be cancelled, and errno is kept.
class Turn {
public:
    Turn();
    Turn(const Turn &) = delete;
    Turn &operator=(const Turn &) = delete;
    ~Turn();

    // False if the adapters cannot be loaded, or if it is they who called the hook.
    explicit operator bool() const { return adapters_ != nullptr; }
    const Adapters *operator->() const { return adapters_; }

private:
    const Adapters *adapters_ = nullptr;
    bool nested_;
    int errno_;
    int cancel_state_ = 0;
};

} // namespace preload
