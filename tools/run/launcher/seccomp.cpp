// SPDX-License-Identifier: MIT
#include "run/launcher/seccomp.hpp"

#include <cerrno>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ksr::tool {

// A filter cannot be read without privilege, so a child tries the calls.
bool seccomp_kills(std::initializer_list<long> calls) {
    if (prctl(PR_GET_SECCOMP) <= 0)
        return false;
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        for (const long call : calls)
            syscall(call, -1L, -1L, -1L, -1L, -1L);
        _exit(0);
    }
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return WIFSIGNALED(status);
}

} // namespace ksr::tool
