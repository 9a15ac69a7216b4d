// SPDX-License-Identifier: MIT
#include "base/error.hpp"
#include "base/shared_memory.hpp"
#include "live/kmod/kmod_protocol.hpp"
#include "live/kmod/netlink_socket.hpp"

namespace ksr {
namespace {

class NetlinkBackend final : public KmodProtocol {
public:
    NetlinkBackend(KallsymsBackend &file, bool may_attach) : KmodProtocol(file, may_attach) {
        check_version();
    }

private:
    void request(ksymres_genl_command command, std::string_view addresses,
                 const NetlinkSocket::Handler &handle) {
        // After fork(), parent and child would take each other's replies from a shared socket.
        if (mark_->in_child())
            reconnect();
        try {
            socket_.request(command, addresses, handle);
        } catch (const Error &error) {
            // The kmod gets a new number each time that it is loaded.
            if (error.code() != ENOENT)
                throw;
            reconnect();
            check_version();
            socket_.request(command, addresses, handle);
        }
    }

    void reconnect() {
        socket_ = NetlinkSocket();
        mark_.emplace();
    }

    ksymres_ioc_info request_info() override {
        ksymres_ioc_info reply{};
        request(KSYMRES_CMD_INFO, {}, [&](const NetlinkMessage &message) {
            reply.abi_version = message.number<uint32_t>(KSYMRES_ATTR_ABI_VERSION);
            reply.max_batch = message.number<uint32_t>(KSYMRES_ATTR_MAX_BATCH);
            reply.generation = message.number<uint64_t>(KSYMRES_ATTR_GENERATION);
            reply.core_address = message.number<uint64_t>(KSYMRES_ATTR_CORE_ADDRESS);
        });
        return reply;
    }

    Reply request_answers(std::span<const uint64_t> addresses) override {
        const std::string_view bytes(reinterpret_cast<const char *>(addresses.data()),
                                     addresses.size_bytes());
        request(KSYMRES_CMD_RESOLVE, bytes, [&](const NetlinkMessage &message) {
            const std::string_view packed = message.attributes[KSYMRES_ATTR_ANSWERS];
            answers_.resize(packed.size() / sizeof(ksymres_answer));
            packed.copy(reinterpret_cast<char *>(answers_.data()),
                        answers_.size() * sizeof(ksymres_answer));
            strings_ = message.attributes[KSYMRES_ATTR_STRINGS];
        });
        return {answers_, strings_};
    }

    NetlinkSocket socket_;
    std::optional<ForkMark> mark_{std::in_place};
    std::vector<ksymres_answer> answers_;
    std::string strings_;
};

} // namespace

std::unique_ptr<CoreBackend> open_netlink_backend(KallsymsBackend &file, bool may_attach) {
    return std::make_unique<NetlinkBackend>(file, may_attach);
}

} // namespace ksr
