// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

namespace ksr::tool {

struct Mount {
    std::string path;
    std::string type;
    bool is_whole = false;      // it shows the root of its file system
    bool is_isolated = false;   // what is mounted under a copy of it would not come back to it
    bool is_other_disk = false; // a whole, writable file system on a block device, but not the root
};

// This process's mounts, without those that are covered by another, and without those whose path
// leads through a server, which might not answer.
std::vector<Mount> read_local_mounts();

} // namespace ksr::tool
