// SPDX-License-Identifier: MIT
//
// The preload adapters share this header, so it uses nothing else of the library.
#pragma once

#include <fcntl.h>
#include <unistd.h>
#include <utility>

namespace ksr {

// Owns a descriptor, or the -1 of a failed call. One that took the place of a closed standard
// input, output or error is moved, so use get() from then on.
class Fd {
public:
    Fd() : fd_(-1) {}
    explicit Fd(int fd) : fd_(fd) {
        if (fd < 0 || fd > STDERR_FILENO)
            return;
        const bool closes_on_exec = fcntl(fd, F_GETFD) & FD_CLOEXEC;
        fd_ = fcntl(fd, closes_on_exec ? F_DUPFD_CLOEXEC : F_DUPFD, STDERR_FILENO + 1);
        close(fd);
    }
    Fd(Fd &&other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Fd &operator=(Fd &&other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Fd() {
        if (fd_ >= 0)
            close(fd_);
    }

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }
    int release() { return std::exchange(fd_, -1); }

private:
    int fd_;
};

} // namespace ksr
