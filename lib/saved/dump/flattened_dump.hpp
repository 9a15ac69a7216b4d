// SPDX-License-Identifier: MIT
//
// The form in which makedumpfile writes to a pipe, and QEMU writes any compressed dump: a series of
// pieces, each after the place where it belongs. Debian 12's libkdumpfile cannot read it.
#pragma once

#include "base/file_reader.hpp"

namespace ksr {

inline bool is_flattened(std::string_view start) {
    return start.starts_with(std::string_view("makedumpfile", sizeof "makedumpfile"));
}

constexpr uint64_t flattened_limit = 1 << 30;

// A file in memory with each piece in its place. EFBIG past the limit.
Fd unflatten(const FileReader &file);

} // namespace ksr
