// SPDX-License-Identifier: MIT
#pragma once

#include "live/sprint_backend.hpp"

#include <ksymres_uapi.h>

namespace ksr {

// What the ioctl and netlink backends share: everything but the transport.
class KmodProtocol : public SprintBackend {
public:
    uint64_t text_start() final;

protected:
    struct Reply {
        std::span<const ksymres_answer> answers;
        std::string_view strings;
    };

    KmodProtocol(KallsymsBackend &file, bool may_attach);

    // Call once the transport works. EPROTO if the kmod speaks another ABI.
    void check_version();

    virtual ksymres_ioc_info request_info() = 0;
    // May answer only the first addresses. The reply lasts until the next request.
    virtual Reply request_answers(std::span<const uint64_t> addresses) = 0;
    // Null if the transport has none.
    virtual std::unique_ptr<ChangeCounter> map_generation() { return nullptr; }

    const ksymres_ioc_info &info() const { return info_; }

private:
    void sprint_symbols(std::span<const uint64_t> addresses, std::span<Answer> answers) final;

    ksymres_ioc_info info_{};
    // The strings of all but the last reply to one resolve().
    std::vector<std::unique_ptr<const std::string>> earlier_strings_;
};

} // namespace ksr
