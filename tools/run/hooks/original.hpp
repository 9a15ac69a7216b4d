// SPDX-License-Identifier: MIT
#pragma once

#include <atomic>

// Declares a function that takes the place of `symbol`. Under names of their own, hooks are safe
// from the renaming and wrapping that libc's headers apply.
#define KSYMRES_HOOK(symbol) __asm__(symbol) __attribute__((visibility("default")))

namespace preload {

// The definition that a program would have got without the hooks. Aborts if there is none.
void *find_original(const char *symbol);

template <class Function>
class Original {
public:
    explicit constexpr Original(const char *symbol) : symbol_(symbol) {}

    Function *get() {
        void *function = function_.load(std::memory_order_acquire);
        if (!function) {
            function = find_original(symbol_);
            function_.store(function, std::memory_order_release);
        }
        return reinterpret_cast<Function *>(function);
    }

    template <class... Arguments>
    auto operator()(Arguments... arguments) {
        return get()(arguments...);
    }

private:
    const char *symbol_;
    std::atomic<void *> function_ = nullptr;
};

} // namespace preload
