// SPDX-License-Identifier: MIT
#include "run/adapters/entry_points.hpp"
#include "run/shared/copies.hpp"

namespace preload {

void replace_with_copy(ksr::ServedFile file, int fd) {
    if ((fcntl(fd, F_GETFL) & (O_ACCMODE | O_PATH)) != O_RDONLY || !is_kernel_file(file, fd))
        return;
    if (const ksr::Fd copy = try_open_copy(file, fd))
        dup3(copy.get(), fd, fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
}

} // namespace preload
