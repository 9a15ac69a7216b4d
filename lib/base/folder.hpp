// SPDX-License-Identifier: MIT
//
// A folder that cannot be read counts as empty. Links to folders are not followed.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace ksr {

struct FolderEntry {
    std::string name;
    bool is_folder = false;
    uint64_t inode = 0;
};

// All but "." and "..", in no particular order.
std::vector<FolderEntry> list_folder(const std::string &folder);

// Visits all that is not a folder, at any likely depth. It skips names that start with a dot.
void walk_folder(
    const std::string &folder,
    const std::function<void(const std::string &folder, const std::string &name)> &visit);

} // namespace ksr
