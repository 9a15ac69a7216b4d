// SPDX-License-Identifier: MIT
#include "ksymres/command.hpp"
#include "run/launcher/program_search.hpp"
#include "run/launcher/wrapper_links.hpp"

namespace ksr::tool {
namespace {

class Wrap final : public Command {
public:
    void declare(Flags &flags) override {
        flags.option("--dir", "DIR", folder_, "Where the links go; /usr/local/bin by default");
        flags.flag("--undo", undo_, "Remove the links of these tools, or with no tool, all links");
        flags.operands("[TOOL...]", tools_);
        flags.footer(R"(Makes a link for each tool, so that its plain command acts as
`ksymres run -- TOOL`, under sudo too. It never replaces a file that is not such a link.

Examples:
  sudo ksymres wrap bpftrace perf
  sudo ksymres wrap --undo)");
    }

    int run(Output &output) override {
        const auto report = [&](const char *verb, const std::vector<std::string> &links) {
            for (const std::string &link : links) {
                output.put(verb);
                output.put_printable(link);
                output.put('\n');
            }
        };
        const std::string folder = folder_.empty() ? default_link_folder : folder_;
        if (undo_ && tools_.empty()) {
            for (const std::string &each : folder_.empty() ? link_folders() : std::vector{folder})
                report("removed ", remove_all_links(each));
        } else if (undo_) {
            report("removed ", remove_links(folder, tools_));
        } else if (tools_.empty()) {
            throw Failure(exit_bad_input, "name the tools to wrap, as in: ksymres wrap bpftrace");
        } else {
            report("made ", add_links(folder, tools_));
            for (const std::string &tool : tools_)
                if (const std::string first = find_program(tool); !is_wrapper_link(first))
                    warn((tool + " still means ")
                             .append(first)
                             .append("; put ")
                             .append(folder)
                             .append(" earlier in PATH"));
        }
        return exit_ok;
    }

private:
    std::vector<std::string> tools_;
    std::string folder_;
    bool undo_ = false;
};

const Registration<Wrap> wrap_command("wrap",
                                      "Makes tools run through ksymres with no prefix to type");

} // namespace
} // namespace ksr::tool
