// SPDX-License-Identifier: MIT
//
// Where files are kept by their build ID, which is in hex.
#pragma once

#include <cstdlib>
#include <string>

namespace ksr {

inline std::string build_id_path(const std::string &folder, std::string id) {
    return folder + "/.build-id/" + (id.size() > 2 ? id.insert(2, "/") : id);
}

// A folder with the files `elf` or `vdso`, and perhaps `debug`.
inline std::string perf_cache_of(const std::string &id) {
    const char *home = secure_getenv("HOME");
    return build_id_path(std::string(home ? home : "") + "/.debug", id);
}

} // namespace ksr
