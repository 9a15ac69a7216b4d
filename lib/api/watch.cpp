// SPDX-License-Identifier: MIT
#include "api/boundary.hpp"
#include "live/kmod/module_events.hpp"

using namespace ksr;

struct ksymres_watch {
    ModuleEvents events;
};

int ksymres_watch_open(ksymres_watch **watch) {
    return guarded(nullptr, [&] {
        require_arguments(watch);
        *watch = nullptr;
        *watch = new ksymres_watch;
        return 0;
    });
}

void ksymres_watch_close(ksymres_watch *watch) {
    delete watch;
}

int ksymres_watch_get_fd(ksymres_watch *watch) {
    return watch->events.fd();
}

int ksymres_watch_read(ksymres_watch *watch, ksymres_event_visitor visit, void *context) {
    return guarded(nullptr, [&] {
        require_arguments(watch && visit);
        return watch->events.read(
            [&](const ksymres_event &event) { return visit(&event, context); });
    });
}
