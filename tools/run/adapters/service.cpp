// SPDX-License-Identifier: MIT
#include "run/adapters/service.hpp"

#include "run/adapters/entry_points.hpp"

#include <cstdlib>
#include <cstring>

const preload::Adapters ksymres_adapters{
    preload::replace_with_copy, preload::bcc_address, preload::bcc_name,    preload::adopt_trace,
    preload::trace_function,    preload::trace_text,  preload::forget_trace};

namespace preload {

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

} // namespace preload
