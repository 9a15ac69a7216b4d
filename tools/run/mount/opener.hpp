// SPDX-License-Identifier: MIT
//
// What the server needs to know of a thread that waits for it.
#pragma once

#include <sys/types.h>

namespace ksr::tool {

// False if it only asks about the file, as with stat() or realpath(). It must then find the real
// one: a copy would be made for nothing, or its path be kept after it has gone stale.
bool is_opening(pid_t thread);

// The server opens the real file in its place, which proves its rights only if they are the same.
bool has_our_rights(pid_t thread);

} // namespace ksr::tool
