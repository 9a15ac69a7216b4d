// SPDX-License-Identifier: MIT
#include "source/open_source.hpp"

#include "base/error.hpp"
#include "live/live_source.hpp"
#include "source/file_source.hpp"

#include <array>

namespace ksr {
namespace {

struct BackendUse {
    const char *name;
    bool running_kernel = false;
    bool file = false;
    bool slide = false;
};

// In the order of enum ksymres_backend.
constexpr std::array<BackendUse, 8> backends{{
    {"auto", true, true, true},
    {"module", true},
    {"netlink", true},
    {"bpf", true},
    {"kallsyms", true, true, true},
    {"vmlinux", false, true, true},
    {"snapshot", false, true},
    {"vmcore", false, true},
}};

} // namespace

const char *backend_name(unsigned backend) {
    return backend < backends.size() ? backends[backend].name : nullptr;
}

std::unique_ptr<SymbolSource> open_source(const SourceRequest &request) {
    const BackendUse &use = backends.at(request.backend);
    require(request.slide == 0 || (request.path && use.slide),
            "a slide goes only with a kallsyms or vmlinux file");
    if (!request.path) {
        require(use.running_kernel, "that backend needs the path of a file");
        return open_live_source(
            {.backend = request.backend,
             .may_attach = !(request.flags & KSYMRES_OPEN_ATTACH_NOTHING),
             .may_lose_privilege = !(request.flags & KSYMRES_OPEN_STAY_PRIVILEGED),
             .wants_guesses = (request.flags & KSYMRES_OPEN_GUESS) != 0});
    }
    require(use.file, "that backend asks the running kernel, and so takes no path");
    return open_file_source(request);
}

} // namespace ksr
