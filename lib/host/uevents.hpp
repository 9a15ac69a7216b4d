// SPDX-License-Identifier: MIT
#pragma once

#include "base/file.hpp"

namespace ksr {

// The kernel's uevents, which need no privilege and have no timestamp.
class Uevents {
public:
    // Both are set if some were lost.
    struct Summary {
        bool modules = false;
        bool processor_online = false;
    };

    // Reports nothing if the socket cannot be opened.
    Uevents();

    const Fd &descriptor() const { return socket_; }
    Summary take();

private:
    Fd socket_;
};

} // namespace ksr
