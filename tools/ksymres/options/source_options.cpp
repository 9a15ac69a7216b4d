// SPDX-License-Identifier: MIT
#include "ksymres/options/source_options.hpp"

#include "api/handle.hpp"
#include "base/hex.hpp"
#include "base/number.hpp"
#include "formats/dump.hpp"
#include "formats/symbol_files.hpp"
#include "ksymres/options/moment.hpp"
#include "ksymres/output/failure.hpp"
#include "logs/address.hpp"

#include <cerrno>

namespace ksr::tool {
namespace {

constexpr auto live_backends = {KSYMRES_BACKEND_AUTO, KSYMRES_BACKEND_MODULE,
                                KSYMRES_BACKEND_NETLINK, KSYMRES_BACKEND_BPF,
                                KSYMRES_BACKEND_KALLSYMS};

constexpr uint64_t one_shot = KSYMRES_OPEN_ATTACH_NOTHING | KSYMRES_OPEN_STAY_PRIVILEGED;

uint64_t parse_slide(const std::string &text) {
    if (text.empty())
        return 0;
    // Slides are multiples of a page, which settles nearly every number without 0x.
    if (const auto decimal = parse_number(text); decimal && text.size() <= 16) {
        if (!text.ends_with("000") || *decimal == 0)
            return *decimal;
        if (*decimal % 4096 == 0)
            throw Failure(exit_bad_input, "--slide: '" + text +
                                              "' could be hex or decimal; write 0x" + text +
                                              " or " + hex(*decimal));
    }
    const ParsedAddress parsed = parse_address(text);
    if (!parsed.has_value())
        throw Failure(exit_bad_input, "--slide: '" + text +
                                          "' is not a number; give the Kernel Offset, such as "
                                          "0x1a00000");
    return parsed.value;
}

} // namespace

void SourceOptions::declare(Flags &flags) {
    std::vector<std::string> names;
    names.reserve(live_backends.size());
    for (const ksymres_backend each : live_backends)
        names.emplace_back(ksymres_backend_name(each));
    flags.choice("--backend", std::move(names), backend,
                 "How to ask the running kernel; only auto falls back");
    flags.option("--kallsyms", "FILE", kallsyms, "Answer from a kallsyms, System.map or nm file");
    flags.option("--vmlinux", "FILE", vmlinux, "Answer from a vmlinux, a vmlinuz or a module");
    flags.option("--vmcore", "FILE", vmcore, "Answer from a crash dump");
    flags.option("--snapshot", "FILE", snapshot, "Answer from a snapshot");
    flags.option("--at", "SECONDS", at,
                 "As of this time on CLOCK_MONOTONIC, in a followed snapshot");
    flags.option("--slide", "N", slide, "The KASLR offset to add to --kallsyms or --vmlinux");
}

ksymrespp::Resolver SourceOptions::open(bool asks_by_time) const {
    if (!kallsyms.empty() + !vmlinux.empty() + !snapshot.empty() + !vmcore.empty() +
            (backend != "auto") >
        1)
        throw Failure(exit_bad_input,
                      "give only one of --backend, --kallsyms, --vmlinux, --vmcore and --snapshot");
    if (!slide.empty() && kallsyms.empty() && vmlinux.empty())
        throw Failure(exit_bad_input, "--slide goes with --kallsyms or --vmlinux; the running "
                                      "kernel, a dump and a snapshot know their own");
    if (!at.empty() && snapshot.empty())
        throw Failure(exit_bad_input, "--at goes with --snapshot, for one saved with --follow");
    for (const ksymres_backend each : live_backends)
        if (is_live() && backend == ksymres_backend_name(each))
            return ksymrespp::Resolver(
                ksymres_options{.backend = each, .flags = is_long_lived ? 0 : one_shot});

    const ksymres_backend kind = !kallsyms.empty()  ? KSYMRES_BACKEND_KALLSYMS
                                 : !vmlinux.empty() ? KSYMRES_BACKEND_VMLINUX
                                 : !vmcore.empty()  ? KSYMRES_BACKEND_VMCORE
                                                    : KSYMRES_BACKEND_SNAPSHOT;
    try {
        ksymrespp::Resolver resolver(kind, (kallsyms + vmlinux + vmcore + snapshot).c_str(),
                                     parse_slide(slide));
        if (const Dump *dump = dump_of(*resolver.get()->source); dump && !dump->omission().empty())
            warn(dump->omission());
        if (!at.empty() || (!snapshot.empty() && !asks_by_time))
            choose_moment(resolver, snapshot, at);
        return resolver;
    } catch (const ksymrespp::Error &error) {
        const bool unusable =
            error.code() == EPERM || error.code() == EACCES || error.code() == ELIBACC;
        throw Failure(unusable ? exit_no_source : exit_bad_input, error.what(), error.code());
    }
}

} // namespace ksr::tool
