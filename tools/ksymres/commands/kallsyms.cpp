// SPDX-License-Identifier: MIT
#include "ksymres/command.hpp"
#include "ksymres/options/source_flags.hpp"
#include "print/symbol_writer.hpp"
#include "profile/perf/sparse_kallsyms.hpp"

namespace ksr::tool {
namespace {

class Kallsyms final : public Command {
public:
    void declare(Flags &flags) override {
        flags.option("--for", "perf.data", recording_,
                     "Print only what perf report and perf script need for this recording");
        declare_source(flags, source_);
        flags.footer(
            R"(Only --backend kallsyms is sure to list ftrace trampolines and kprobe pages.

Examples:
  ksymres kallsyms --snapshot host.ksym > kallsyms.txt
  ksymres kallsyms --for perf.data > perf.syms && perf report --kallsyms perf.syms)");
    }

    int run(Output &output) override {
        if (recording_.empty()) {
            source_.open().lookup(
                nullptr, [&](const ksymres_entry &entry) { put_entry_line(output, entry); });
        } else {
            const PerfFile file(recording_);
            const Recording recording = read_recording(file);
            const std::vector<uint64_t> addresses = read_kernel_addresses(file, recording);
            put_sparse_kallsyms(output, recording, addresses, source_.open());
        }
        return exit_ok;
    }

private:
    SourceOptions source_;
    std::string recording_;
};

const Registration<Kallsyms> kallsyms_command("kallsyms", "Prints symbols as /proc/kallsyms does");

} // namespace
} // namespace ksr::tool
