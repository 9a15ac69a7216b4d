// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"

#include <string>
#include <string_view>

namespace ksr {

enum ExitStatus {
    exit_ok = 0,
    exit_unresolved = 1,
    exit_bad_input = 2,
    exit_no_source = 3,
};

// Ends the run with a message and a status.
class Failure : public std::runtime_error {
public:
    Failure(ExitStatus status, const std::string &message, int code = EINVAL)
        : std::runtime_error(message), status_(status), code_(code) {}
    int code() const { return code_; } // an errno value
    ExitStatus status() const { return status_; }

private:
    ExitStatus status_;
    int code_;
};

// One message on standard error, with any control character but newline escaped.
void warn(std::string_view message);

} // namespace ksr
