// SPDX-License-Identifier: MIT
#pragma once

#include "served/served_file.hpp"

#include <string>

namespace ksr::tool {

// A real file that a link of ours is mounted over, in the tool's namespace.
struct CoveredFile {
    ServedFile file;
    std::string path;
    std::string real_path; // where that namespace still has the real file, relative to /proc
};

} // namespace ksr::tool
