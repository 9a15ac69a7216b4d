// SPDX-License-Identifier: MIT
#pragma once

#include "base/file.hpp"

#include <vector>

namespace ksr {

// The kernel's uevents, which need no privilege and have no timestamp.
class Uevents {
public:
    struct Summary {
        bool lost = false; // then the next two are set as well
        bool modules = false;
        bool processor_online = false;
        std::vector<std::string> removed_modules;
    };

    // Reports nothing if the socket cannot be opened.
    Uevents();

    const Fd &descriptor() const { return socket_; }
    Summary take();

private:
    Fd socket_;
};

} // namespace ksr
