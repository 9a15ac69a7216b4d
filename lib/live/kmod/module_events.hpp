// SPDX-License-Identifier: MIT
#pragma once

#include "live/kmod/netlink_socket.hpp"

#include <ksymres/ksymres.h>

namespace ksr {

// The loads and unloads that ksymres.ko announces. ENOENT if it is not loaded.
class ModuleEvents {
public:
    ModuleEvents();

    int fd() const { return socket_.fd(); }
    // As ksymres_watch_read().
    int read(const std::function<int(const ksymres_event &)> &visit);

private:
    const uint64_t instance_;
    NetlinkSocket socket_;
    // The socket stays silent for good once the kmod has gone, even if that is loaded again.
    bool ended_ = false;
};

} // namespace ksr
