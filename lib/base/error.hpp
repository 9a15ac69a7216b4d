// SPDX-License-Identifier: MIT
#pragma once

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string>

namespace ksr {

// A failure with the errno value that the C API returns for it.
class Error : public std::runtime_error {
public:
    Error(int code, const std::string &message) : std::runtime_error(message), code_(code) {}
    int code() const { return code_; }

private:
    int code_;
};

// A user's file or stream cannot be read or written, whatever the errno value.
class StreamError : public Error {
public:
    using Error::Error;
};

inline void require(bool condition, const char *complaint) {
    if (!condition)
        throw Error(EINVAL, complaint);
}

// strerror(), for any thread.
std::string error_text(int code);

[[noreturn]] void throw_errno(const std::string &action, int code = errno);

} // namespace ksr
