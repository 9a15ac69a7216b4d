// SPDX-License-Identifier: MIT
#include "live/kmod/netlink_socket.hpp"

#include "base/shared_library.hpp"
#include "host/host.hpp"

#include <cstdlib>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

namespace ksr {
namespace {

struct LibNl : SharedLibrary {
    LibNl() : SharedLibrary("libnl-genl-3.so.200", "libnl-genl-3-200") {}
    KSYMRES_IMPORT(nl_socket_alloc);
    KSYMRES_IMPORT(nl_socket_free);
    KSYMRES_IMPORT(nl_socket_get_fd);
    KSYMRES_IMPORT(nl_socket_disable_auto_ack);
    KSYMRES_IMPORT(nl_socket_disable_msg_peek);
    KSYMRES_IMPORT(nl_socket_set_msg_buf_size);
    KSYMRES_IMPORT(nl_socket_set_nonblocking);
    KSYMRES_IMPORT(nl_socket_add_membership);
    KSYMRES_IMPORT(nl_send_auto);
    KSYMRES_IMPORT(nl_recv);
    KSYMRES_IMPORT(nl_geterror);
    KSYMRES_IMPORT(nlmsg_alloc_size);
    KSYMRES_IMPORT(nlmsg_free);
    KSYMRES_IMPORT(nlmsg_ok);
    KSYMRES_IMPORT(nlmsg_data);
    KSYMRES_IMPORT(nla_put);
    KSYMRES_IMPORT(nla_data);
    KSYMRES_IMPORT(nla_len);
    KSYMRES_IMPORT(genl_connect);
    KSYMRES_IMPORT(genl_ctrl_resolve);
    KSYMRES_IMPORT(genl_ctrl_resolve_grp);
    KSYMRES_IMPORT(genlmsg_put);
    KSYMRES_IMPORT(genlmsg_hdr);
    KSYMRES_IMPORT(genlmsg_parse);
};

const LibNl &nl() {
    return loaded<LibNl>();
}

int check(int result) {
    if (result < 0)
        throw Error(EIO, std::string("netlink failed: ") + nl().nl_geterror(result));
    return result;
}

NetlinkMessage parse(nlmsghdr *header) {
    if (header->nlmsg_type == NLMSG_ERROR) {
        const int code = -static_cast<const nlmsgerr *>(nl().nlmsg_data(header))->error;
        if (code == EPERM)
            throw_access_denied();
        throw_errno("the module refused a netlink request", code != 0 ? code : EPROTO);
    }
    std::array<nlattr *, KSYMRES_ATTR_MAX + 1> found{};
    check(nl().genlmsg_parse(header, 0, found.data(), KSYMRES_ATTR_MAX, nullptr));
    NetlinkMessage message{.command = nl().genlmsg_hdr(header)->cmd};
    for (size_t type = 0; type < found.size(); ++type)
        if (found[type])
            message.attributes[type] = {static_cast<const char *>(nl().nla_data(found[type])),
                                        static_cast<size_t>(nl().nla_len(found[type]))};
    return message;
}

} // namespace

NetlinkSocket::NetlinkSocket() : socket_(nl().nl_socket_alloc(), nl().nl_socket_free) {
    if (!socket_)
        throw std::bad_alloc();
    check(nl().genl_connect(socket_.get()));
    family_ = nl().genl_ctrl_resolve(socket_.get(), KSYMRES_GENL_NAME);
    if (family_ == -NLE_OBJ_NOTFOUND)
        throw_kmod_not_loaded();
    check(family_);
    nl().nl_socket_disable_msg_peek(socket_.get());
    check(nl().nl_socket_set_msg_buf_size(socket_.get(), KSYMRES_GENL_MAX_REPLY));
}

int NetlinkSocket::fd() const {
    return nl().nl_socket_get_fd(socket_.get());
}

void NetlinkSocket::request(ksymres_genl_command command, std::string_view addresses,
                            const Handler &handle) {
    constexpr size_t headers_size = 64;
    const std::unique_ptr<nl_msg, void (*)(nl_msg *)> message(
        nl().nlmsg_alloc_size(headers_size + addresses.size()), nl().nlmsg_free);
    if (!message || !nl().genlmsg_put(message.get(), NL_AUTO_PORT, NL_AUTO_SEQ, family_, 0, 0,
                                      command, KSYMRES_GENL_VERSION))
        throw std::bad_alloc();
    if (!addresses.empty())
        check(nl().nla_put(message.get(), KSYMRES_ATTR_ADDRESSES,
                           static_cast<int>(addresses.size()), addresses.data()));
    // Each request then gets exactly one message back: its reply or its error.
    nl().nl_socket_disable_auto_ack(socket_.get());
    check(nl().nl_send_auto(socket_.get(), message.get()));
    if (receive(handle) != Received::message)
        throw Error(ENOBUFS, "the module's netlink reply was lost");
}

void NetlinkSocket::join_events() {
    const int group =
        check(nl().genl_ctrl_resolve_grp(socket_.get(), KSYMRES_GENL_NAME, KSYMRES_GENL_GROUP));
    check(nl().nl_socket_add_membership(socket_.get(), group));
    check(nl().nl_socket_set_nonblocking(socket_.get()));
}

NetlinkSocket::Received NetlinkSocket::receive(const Handler &handle) {
    for (;;) {
        sockaddr_nl sender{};
        unsigned char *data = nullptr;
        const int size = nl().nl_recv(socket_.get(), &sender, &data, nullptr);
        const std::unique_ptr<void, void (*)(void *)> owner(data, std::free);
        if (size == 0 || size == -NLE_AGAIN)
            return Received::nothing;
        // libnl reports ENOBUFS as this.
        if (size == -NLE_NOMEM)
            return Received::overrun;
        auto *header = reinterpret_cast<nlmsghdr *>(data);
        // Port zero is the kernel; a process could send us anything.
        if (nl().nlmsg_ok(header, check(size)) && sender.nl_pid == 0) {
            handle(parse(header));
            return Received::message;
        }
    }
}

} // namespace ksr
