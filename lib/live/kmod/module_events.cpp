// SPDX-License-Identifier: MIT
#include "live/kmod/module_events.hpp"

#include "base/error.hpp"
#include "host/proc_modules.hpp"

namespace ksr {

ModuleEvents::ModuleEvents() : instance_(module_instance(KSYMRES_DEVICE_NAME)) {
    socket_.join_events();
}

int ModuleEvents::read(const std::function<int(const ksymres_event &)> &visit) {
    using Received = NetlinkSocket::Received;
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
        ended_ = !loaded && module == KSYMRES_DEVICE_NAME;
        stop = visit(event);
    };
    for (Received received{}; stop == 0 && received != Received::nothing;) {
        received = socket_.receive(deliver);
        lost |= received == Received::overrun;
    }
    if (lost) {
        ended_ |= module_is_gone(KSYMRES_DEVICE_NAME, instance_);
        const ksymres_event loss{nullptr, KSYMRES_EVENT_LOST};
        stop = visit(loss);
    }
    if (stop == 0 && ended_)
        throw Error(ENODEV, "the module was unloaded, so no more events will come; run: sudo "
                            "modprobe ksymres, and watch again");
    return stop;
}

} // namespace ksr
