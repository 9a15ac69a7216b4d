// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <ksymres_uapi.h>
#include <memory>
#include <string_view>

struct nl_sock;

namespace ksr {

struct NetlinkMessage {
    uint8_t command;
    std::array<std::string_view, KSYMRES_ATTR_MAX + 1> attributes;

    template <class T>
    T number(ksymres_genl_attribute type) const {
        T value{};
        if (attributes[type].size() == sizeof value)
            std::memcpy(&value, attributes[type].data(), sizeof value);
        return value;
    }
};

// A generic netlink socket to the kmod, through libnl.
class NetlinkSocket {
public:
    using Handler = std::function<void(const NetlinkMessage &)>;

    NetlinkSocket();

    int fd() const;

    // Sends the addresses, if there are any, and hands the reply to the handler.
    void request(ksymres_genl_command command, std::string_view addresses, const Handler &handle);

    // From then on receive() never blocks.
    void join_events();

    enum class Received { message, nothing, overrun };
    Received receive(const Handler &handle);

private:
    std::unique_ptr<nl_sock, void (*)(nl_sock *)> socket_;
    int family_ = 0;
};

} // namespace ksr
