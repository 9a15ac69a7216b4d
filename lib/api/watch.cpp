// SPDX-License-Identifier: MIT
#include "api/boundary.hpp"
#include "kernel/netlink_socket.hpp"

#include <ksymres/ksymres.h>

using namespace ksr;

struct ksymres_watch {
    NetlinkSocket socket;
};

int ksymres_watch_open(ksymres_watch **watch) {
    return guarded([&] {
        require(watch, "an argument is NULL");
        *watch = nullptr;
        auto opened = std::make_unique<ksymres_watch>();
        opened->socket.join_events();
        *watch = opened.release();
        return 0;
    });
}

void ksymres_watch_close(ksymres_watch *watch) {
    delete watch;
}

int ksymres_watch_get_fd(ksymres_watch *watch) {
    return watch->socket.fd();
}

int ksymres_watch_read(ksymres_watch *watch, ksymres_event_visitor visit, void *context) {
    using Received = NetlinkSocket::Received;
    return guarded([&] {
        require(watch && visit, "an argument is NULL");
        int stop = 0;
        bool lost = false;
        const auto deliver = [&](const NetlinkMessage &message) {
            const bool loaded = message.command == KSYMRES_CMD_MODULE_LOADED;
            // What was queued before a loss is stale: the caller is about to list the modules.
            if (lost || (!loaded && message.command != KSYMRES_CMD_MODULE_UNLOADED))
                return;
            const std::string module(message.attributes[KSYMRES_ATTR_MODULE]);
            const ksymres_event event{module.c_str(),
                                      loaded ? KSYMRES_EVENT_LOADED : KSYMRES_EVENT_UNLOADED};
            stop = visit(&event, context);
        };
        for (Received received{}; stop == 0 && received != Received::nothing;) {
            received = watch->socket.receive(deliver);
            lost |= received == Received::overrun;
        }
        const ksymres_event loss{nullptr, KSYMRES_EVENT_LOST};
        return lost ? visit(&loss, context) : stop;
    });
}
