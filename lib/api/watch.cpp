// SPDX-License-Identifier: MIT
#include "api/boundary.hpp"
#include "host/proc_modules.hpp"
#include "live/kmod/netlink_socket.hpp"

#include <ksymres/ksymres.h>

using namespace ksr;

struct ksymres_watch {
    const uint64_t instance = module_instance(KSYMRES_DEVICE_NAME);
    NetlinkSocket socket;
    // The socket stays silent for good once the kmod has gone, even if that is loaded again.
    bool ended = false;
};

int ksymres_watch_open(ksymres_watch **watch) {
    return guarded([&] {
        require_arguments(watch);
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
        require_arguments(watch && visit);
        int stop = 0;
        bool lost = false;
        const auto deliver = [&](const NetlinkMessage &message) {
            const bool loaded = message.command == KSYMRES_CMD_MODULE_LOADED;
            // What was queued before a loss is stale: the caller is about to list the modules.
            if (lost || (!loaded && message.command != KSYMRES_CMD_MODULE_UNLOADED))
                return;
            const std::string_view name = message.attributes[KSYMRES_ATTR_MODULE];
            const std::string module(name.substr(0, name.find('\0')));
            const ksymres_event event{module.c_str(),
                                      loaded ? KSYMRES_EVENT_LOADED : KSYMRES_EVENT_UNLOADED};
            watch->ended = !loaded && module == KSYMRES_DEVICE_NAME;
            stop = visit(&event, context);
        };
        for (Received received{}; stop == 0 && received != Received::nothing;) {
            received = watch->socket.receive(deliver);
            lost |= received == Received::overrun;
        }
        if (lost) {
            watch->ended |= module_is_gone(KSYMRES_DEVICE_NAME, watch->instance);
            const ksymres_event loss{nullptr, KSYMRES_EVENT_LOST};
            stop = visit(&loss, context);
        }
        if (stop == 0 && watch->ended)
            throw Error(ENODEV, "the module was unloaded, so no more events will come; run: sudo "
                                "modprobe ksymres, and watch again");
        return stop;
    });
}
