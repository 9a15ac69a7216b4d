// SPDX-License-Identifier: MIT
#include "host/uevents.hpp"

#include <array>
#include <cerrno>
#include <linux/netlink.h>
#include <sys/socket.h>

namespace ksr {

Uevents::Uevents()
    : socket_(socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT)) {
    const sockaddr_nl kernels{.nl_family = AF_NETLINK, .nl_groups = 1};
    if (bind(socket_.get(), reinterpret_cast<const sockaddr *>(&kernels), sizeof kernels) != 0)
        socket_ = Fd();
}

Uevents::Summary Uevents::take() {
    Summary summary;
    // Each begins with ACTION@PATH.
    for (std::array<char, 128> start; socket_;) {
        const ssize_t size = recv(socket_.get(), start.data(), start.size(), 0);
        if (size < 0 && errno != ENOBUFS)
            break;
        const std::string_view text(start.data(), size < 0 ? 0 : size);
        if (constexpr std::string_view removal = "remove@/module/"; text.starts_with(removal))
            summary.removed_modules.emplace_back(
                text.substr(0, text.find('\0')).substr(removal.size()));
        summary.lost |= size < 0;
        summary.modules |= size < 0 || text.find("@/module/") != std::string_view::npos;
        summary.processor_online |= size < 0 || text.starts_with("online@/devices/system/cpu/");
    }
    return summary;
}

} // namespace ksr
