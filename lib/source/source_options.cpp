// SPDX-License-Identifier: MIT
#include "source/source_options.hpp"

#include "base/failure.hpp"
#include "base/hex.hpp"
#include "base/number.hpp"
#include "core/address_text.hpp"
#include "source/file_kind.hpp"
#include "source/moment.hpp"

#include <array>
#include <cerrno>

namespace ksr {
namespace {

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

void SourceOptions::sort_files_by_kind() {
    const std::array<std::pair<ksymres_backend, std::string *>, 4> options{
        {{KSYMRES_BACKEND_KALLSYMS, &kallsyms},
         {KSYMRES_BACKEND_VMLINUX, &vmlinux},
         {KSYMRES_BACKEND_SNAPSHOT, &snapshot},
         {KSYMRES_BACKEND_VMCORE, &vmcore}}};
    for (const auto &[given_as, path] : options) {
        const ksymres_backend found = path->empty() ? given_as : kind_of_regular_file(*path);
        for (const auto &[kind, target] : options)
            if (kind == found && kind != given_as && target->empty())
                target->swap(*path);
    }
}

Symbolizer SourceOptions::open(bool asks_by_time) const {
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
    const uint64_t flags = (guess ? KSYMRES_OPEN_GUESS : 0) | (is_long_lived ? 0 : one_shot);
    const auto on_reason = tells_reasons ? warn : nullptr;
    for (const ksymres_backend each : live_backends)
        if (is_live() && backend == backend_name(each))
            return Symbolizer({.backend = each, .flags = flags, .on_reason = on_reason});

    const ksymres_backend kind = !kallsyms.empty()  ? KSYMRES_BACKEND_KALLSYMS
                                 : !vmlinux.empty() ? KSYMRES_BACKEND_VMLINUX
                                 : !vmcore.empty()  ? KSYMRES_BACKEND_VMCORE
                                                    : KSYMRES_BACKEND_SNAPSHOT;
    try {
        Symbolizer resolver({kind, path(), parse_slide(slide), flags, on_reason, true});
        if (SymbolSource &source = resolver.source(); source.dump() && !source.omission().empty())
            warn(source.omission());
        if (!at.empty() || !asks_by_time)
            choose_moment(resolver, path(), at);
        return resolver;
    } catch (const Error &error) {
        const bool unusable =
            error.code() == EPERM || error.code() == EACCES || error.code() == ELIBACC;
        throw Failure(unusable ? exit_no_source : exit_bad_input, error.what(), error.code());
    }
}

} // namespace ksr
