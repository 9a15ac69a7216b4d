// SPDX-License-Identifier: MIT
#include "run/adapters/entry_points.hpp"
#include "run/adapters/service.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace preload {
namespace {

// Null if libbcc is to answer. That is decided once, since a tool may ask millions of times.
const ksymrespp::Resolver *resolver_for(Request request) {
    static const std::string *const obstacle = []() -> const std::string * {
        try {
            // This backend reads the same file as libbcc, and again whenever code comes or goes.
            if (lasting_resolver().backend() == KSYMRES_BACKEND_KALLSYMS &&
                chosen_backend() == KSYMRES_BACKEND_AUTO)
                return new std::string("neither the module nor eBPF works; see: ksymres doctor");
            return nullptr;
        } catch (const ksymrespp::Error &error) {
            return new std::string(error.what());
        }
    }();
    if (!obstacle)
        return &lasting_resolver();
    count_declined(request, obstacle->c_str());
    return nullptr;
}

Reply describe(const ksymres_symbol &found, BccSymbol &symbol) {
    symbol = {};
    if (!found.name)
        return Reply::unknown;
    symbol.name = found.name;
    symbol.offset = found.offset;
    symbol.module = found.module                         ? found.module
                    : found.status == KSYMRES_STATUS_BPF ? "bpf"
                                                         : "kernel";
    return Reply::found;
}

// BCC knows only functions, and takes the highest of several that share a name.
Reply choose(const ksymrespp::Resolver &resolver, const char *name, uint64_t &address) {
    if (*name == '\0' || std::strpbrk(name, "*?[\\:"))
        return Reply::unknown;
    std::pair<bool, uint64_t> best{false, 0};
    resolver.lookup(name, [&](const ksymres_entry &entry) {
        const bool is_offset = entry.type == 'A' || entry.type == 'a';
        if (!is_offset && std::strcmp(entry.name, name) == 0)
            best = std::max(best, {std::strchr("tTwW", entry.type) != nullptr, entry.address});
    });
    if (best.second == 0)
        return Reply::unknown;
    address = best.second;
    return Reply::found;
}

} // namespace

Reply bcc_address(uint64_t address, BccSymbol *symbol) {
    const ksymrespp::Resolver *resolver = resolver_for(bcc_addresses);
    if (!resolver)
        return Reply::declined;
    return serve(bcc_addresses, Reply::declined,
                 [&] { return describe(resolver->resolve(address), *symbol); });
}

Reply bcc_name(const char *name, uint64_t *address) {
    const ksymrespp::Resolver *resolver = resolver_for(bcc_names);
    if (!resolver)
        return Reply::declined;
    return serve(bcc_names, Reply::declined, [&] { return choose(*resolver, name, *address); });
}

} // namespace preload
