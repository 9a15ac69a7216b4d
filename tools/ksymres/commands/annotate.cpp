// SPDX-License-Identifier: MIT
#include "ksymres/command.hpp"
#include "ksymres/options/source_flags.hpp"
#include "ksymres/options/style_options.hpp"
#include "oops/decode/annotator.hpp"

#include <unistd.h>

namespace ksr::tool {
namespace {

bool has_address(std::string_view text) {
    std::vector<FoundAddress> found;
    scan_addresses(text, found);
    return !found.empty();
}

class Annotate final : public Command {
public:
    void declare(Flags &flags) override {
        flags.operands("[FILE...]", files_);
        declare_source(flags, source_);
        style_.declare(flags);
        flags.footer(R"(Every other byte is copied as it is. Folded stacks and JSON stay valid.

Examples:
  sudo dmesg -w | sudo ksymres annotate
  ksymres annotate --snapshot host.ksym --format ps stacks.folded)");
    }

    int run(Output &output) override {
        if (!files_.empty() && access(files_.front().c_str(), F_OK) != 0 &&
            has_address(files_.front()))
            throw Failure(exit_bad_input, "there is no file '" + files_.front() +
                                              "'; to annotate that text, pipe it in");
        Input input(files_);
        const Symbolizer resolver = source_.open();
        Annotator(resolver, style_.style(), output, !source_.slide.empty()).annotate_input(input);
        return exit_ok;
    }

private:
    SourceOptions source_;
    StyleOptions style_;
    std::vector<std::string> files_;
};

const Registration<Annotate> annotate_command("annotate",
                                              "Names the raw kernel addresses in any text");

} // namespace
} // namespace ksr::tool
