// SPDX-License-Identifier: MIT
//
// std::filesystem would make every program that links the library set up locales as it starts.
#pragma once

#include <climits>
#include <cstdlib>
#include <string>

namespace ksr {

// With no link in it. Empty if there is no such file.
inline std::string real_path(const std::string &path) {
    char resolved[PATH_MAX];
    return realpath(path.c_str(), resolved) ? resolved : "";
}

// With its last slash. Empty if the path is a bare name.
inline std::string folder_of(const std::string &path) {
    return path.substr(0, path.rfind('/') + 1);
}

// The folder ends in a slash, or is empty. An absolute name stays as it is.
inline std::string path_in(const std::string &folder, const std::string &name) {
    return name.starts_with('/') ? name : folder + name;
}

} // namespace ksr
