// SPDX-License-Identifier: MIT
#include "ksymres/command.hpp"
#include "ksymres/source_options.hpp"
#include "text/symbol_writer.hpp"

namespace tool {
namespace {

class Kallsyms final : public Command {
public:
    void declare(Flags &flags) override {
        source_.declare(flags);
        flags.footer(
            R"(Only --backend kallsyms lists BPF trampolines, ftrace trampolines and kprobe pages.

Example:
  ksymres kallsyms --snapshot host.ksym > kallsyms.txt)");
    }

    int run(Output &output) override {
        source_.open().lookup(nullptr,
                              [&](const ksymres_entry &entry) { put_entry_line(output, entry); });
        return exit_ok;
    }

private:
    SourceOptions source_;
};

const Registration<Kallsyms> registration("kallsyms", "Prints symbols as /proc/kallsyms does");

} // namespace
} // namespace tool
