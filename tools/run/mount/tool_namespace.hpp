// SPDX-License-Identifier: MIT
//
// Serves programs that no preloaded library can get into.
//
// In a mount namespace of the tool's own, a symbolic link from a FUSE file system is mounted over
// each served file. Every open follows it, and so asks our server, which answers with the path of
// a fresh copy or of the real file. The data never passes through FUSE: the tool reads at the speed
// of a plain file, no cache is shared between openers, and an open file outlives the server.
#pragma once

namespace ksr::tool {

// Throws an Error with the reason if this process could not have the files mounted.
void require_mount_support();

// Moves this process into such a namespace, and leaves the server running until that namespace is
// gone. Throws an Error with the reason if it cannot.
void enter_tool_namespace();

} // namespace ksr::tool
