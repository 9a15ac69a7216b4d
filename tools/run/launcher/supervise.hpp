// SPDX-License-Identifier: MIT
#pragma once

#include <functional>

namespace ksr::tool {

// Calls `start` in a child process, and stands in for that: passes signals on to it, calls `finish`
// when it has ended, and then ends in the same way. `start` returns an exit status if it returns.
[[noreturn]] void supervise(const std::function<int()> &start, const std::function<void()> &finish);

} // namespace ksr::tool
