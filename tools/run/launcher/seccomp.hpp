// SPDX-License-Identifier: MIT
#pragma once

#include <initializer_list>

namespace ksr::tool {

// Whether one of these system calls would kill this process, as those outside systemd's
// SystemCallFilter= do. Each must fail harmlessly when all its arguments are -1.
bool seccomp_kills(std::initializer_list<long> calls);

} // namespace ksr::tool
