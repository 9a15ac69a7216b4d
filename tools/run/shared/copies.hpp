// SPDX-License-Identifier: MIT
#pragma once

#include "base/fd.hpp"
#include "run/shared/stats.hpp"
#include "served/served_file.hpp"

namespace preload {

inline Request opens_of(ksr::ServedFile file) {
    return file == ksr::ServedFile::kallsyms ? kallsyms_opens : ftrace_list_opens;
}

// False for a file that a container or a user has put in the place of the kernel's.
bool is_kernel_file(ksr::ServedFile file, int fd);

// open_copy(), with the launcher's options, and counted. None if the real file must be read.
ksr::Fd try_open_copy(ksr::ServedFile file, int real) noexcept;

} // namespace preload
