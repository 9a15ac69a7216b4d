// SPDX-License-Identifier: MIT
#include "run/shared/copies.hpp"

#include "run/settings.hpp"
#include "served/open_copy.hpp"

#include <cstdlib>
#include <cstring>
#include <linux/magic.h>
#include <stdexcept>
#include <sys/stat.h>
#include <sys/vfs.h>

namespace preload {

bool is_kernel_file(ksr::ServedFile file, int fd) {
    struct statfs where {};
    struct stat status {};
    return fstatfs(fd, &where) == 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
           where.f_type == (file == ksr::ServedFile::kallsyms ? PROC_SUPER_MAGIC : TRACEFS_MAGIC);
}

ksr::Fd try_open_copy(ksr::ServedFile file, int real) noexcept {
    return serve(opens_of(file), ksr::Fd(), [&] {
        if (file == ksr::ServedFile::kallsyms && secure_getenv(real_kallsyms_variable))
            throw std::runtime_error("--real-kallsyms was given");
        const char *backend = secure_getenv(backend_variable);
        return ksr::open_copy(file, real, !backend || std::strcmp(backend, "bpf") == 0);
    });
}

} // namespace preload
