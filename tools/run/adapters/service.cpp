// SPDX-License-Identifier: MIT
#include "run/adapters/service.hpp"

#include "base/fd.hpp"
#include "run/adapters/entry_points.hpp"

#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>

const preload::Adapters ksymres_adapters{
    preload::replace_kallsyms, preload::bcc_address, preload::bcc_name,    preload::adopt_trace,
    preload::trace_function,   preload::trace_text,  preload::forget_trace};

namespace preload {
namespace {

Stats *map_stats() {
    const char *path = secure_getenv(stats_variable);
    // The path is under the launcher's process ID, which a stranger may have by now.
    char target[64] = {};
    if (!path || readlink(path, target, sizeof target - 1) < 0 ||
        !std::strstr(target, stats_memfd_name))
        return nullptr;
    const ksr::Fd file(open(path, O_RDWR | O_CLOEXEC));
    if (!file || fcntl(file.get(), F_GET_SEALS) <= 0 ||
        lseek(file.get(), 0, SEEK_END) != sizeof(Stats))
        return nullptr;
    void *memory = mmap(nullptr, sizeof(Stats), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    return memory == MAP_FAILED ? nullptr : static_cast<Stats *>(memory);
}

Stats *stats() {
    static Stats *const shared = map_stats();
    return shared;
}

} // namespace

ksymres_backend chosen_backend() {
    if (const char *name = secure_getenv(backend_variable))
        for (const ksymres_backend each : {KSYMRES_BACKEND_MODULE, KSYMRES_BACKEND_NETLINK,
                                           KSYMRES_BACKEND_BPF, KSYMRES_BACKEND_KALLSYMS})
            if (std::strcmp(name, ksymres_backend_name(each)) == 0)
                return each;
    return KSYMRES_BACKEND_AUTO;
}

ksymrespp::Resolver open_resolver() {
    ksymrespp::Resolver resolver(chosen_backend());
    if (stats())
        stats()->backend = resolver.backend();
    return resolver;
}

const ksymrespp::Resolver &lasting_resolver() {
    static const auto *const resolver = new ksymrespp::Resolver(open_resolver());
    return *resolver;
}

void count_served(Request request) {
    if (stats())
        ++stats()->requests[request].served;
}

void count_declined(Request request, const char *reason) {
    if (!stats())
        return;
    Stats::Tally &tally = stats()->requests[request];
    if (tally.declined++ == 0)
        std::string_view(reason).copy(tally.reason, sizeof tally.reason);
}

} // namespace preload
