// SPDX-License-Identifier: MIT
#include "ksymres/options/source_flags.hpp"

namespace ksr::tool {

void declare_source(Flags &flags, SourceOptions &options) {
    std::vector<std::string> names;
    names.reserve(live_backends.size());
    for (const ksymres_backend each : live_backends)
        names.emplace_back(backend_name(each));
    flags.choice("--backend", std::move(names), options.backend,
                 "How to ask the running kernel; only auto falls back");
    flags.option("--kallsyms", "FILE", options.kallsyms,
                 "Answer from a kallsyms, System.map or nm file");
    flags.option("--vmlinux", "FILE", options.vmlinux,
                 "Answer from a vmlinux, a vmlinuz or a module");
    flags.option("--vmcore", "FILE", options.vmcore, "Answer from a crash dump");
    flags.option("--snapshot", "FILE", options.snapshot, "Answer from a snapshot");
    flags.option("--at", "SECONDS", options.at,
                 "As of this time on CLOCK_MONOTONIC, in a followed snapshot");
    flags.option("--slide", "N", options.slide,
                 "The KASLR offset to add to --kallsyms or --vmlinux");
    flags.flag("--guess", options.guess, "Also give likely names that are not proven, marked ' ?'");
    flags.after_parse([&options] { options.sort_files_by_kind(); });
}

void declare_debug_info(Flags &flags, LineOptions &options) {
    flags.option("--debug-dir", "DIR", options.paths,
                 "Look here first for debug files; may be repeated");
    flags.flag("--index", options.index, "Index the debug files even for a few addresses");
}

} // namespace ksr::tool
