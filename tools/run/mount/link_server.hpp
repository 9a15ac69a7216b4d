// SPDX-License-Identifier: MIT
#pragma once

#include "run/mount/link_session.hpp"

namespace ksr::tool {

// Answers for the mounted links until the last of them is gone. It becomes two processes, a server
// and its watchdog. If either dies, or the server stops or hangs, the other unmounts the links and
// sends whoever is waiting to the real files.
//
// `tool` is the tool's folder in /proc.
[[noreturn]] void run_link_server(Fd device, const std::vector<CoveredFile> &files, Fd tool);

} // namespace ksr::tool
