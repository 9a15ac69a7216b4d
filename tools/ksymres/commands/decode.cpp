// SPDX-License-Identifier: MIT
#include "base/number.hpp"
#include "base/words.hpp"
#include "core/module_name.hpp"
#include "host/host.hpp"
#include "ksymres/command.hpp"
#include "ksymres/options/source_flags.hpp"
#include "oops/decode/decoder.hpp"
#include "saved/dump/dump.hpp"
#include "source/file_kind.hpp"

#include <algorithm>
#include <unistd.h>

namespace ksr::tool {
namespace {

bool is_frame(const std::string &operand) {
    const bool looks_so = operand.find('+') != operand.npos || operand.starts_with("0x") ||
                          operand.starts_with("ffff");
    return looks_so && access(operand.c_str(), F_OK) != 0;
}

bool is_bare_name(const std::string &operand) {
    return words::consists_of(operand, words::is_word) && access(operand.c_str(), F_OK) != 0;
}

class Decode final : public Command {
public:
    void declare(Flags &flags) override {
        flags.operands("[FILE... | FRAME...]", operands_);
        declare_source(flags, source_);
        declare_debug_info(flags, lines_);
        flags.option("--release", "RELEASE", release_,
                     "The kernel that wrote the text, if it does not say");
        flags.choice("--addresses", {"auto", "exact", "return"}, addresses_,
                     "Look frames up as they are, or at the call before them");
        flags.option("-C,--context", "N", context_, "Show each source line, and N lines around it");
        flags.option("--source-dir", "DIR", source_trees_,
                     "The source tree for --context; may be repeated");
        flags.flag("--explain", explain_,
                   "Also explain an oops: its cause, registers, Code: and taints");
        flags.flag("--json", json_, "Write a JSON record for each frame, and not the text");
        flags.footer(R"(The text is copied as it is, and source lines go below its frames.
Records from `ksymres --json` get "frames".

Examples:
  sudo dmesg | ksymres decode --explain
  ksymres decode --vmlinux vmlinux --context 2 oops.txt
  ksymres decode vfs_read+0x10/0x40
  ksymres decode --vmcore /var/crash/vmcore
  perf script | ksymres decode)");
    }

    int run(Output &output) override {
        take_debug_files();
        // --explain has its use without debug files.
        lines_.is_brief = explain_ && !lines_.are_given();
        Decoder decoder({source_, lines_, release_}, style(), output);
        if (std::ranges::any_of(operands_, is_frame))
            return decode_arguments(decoder);
        if (const auto name = std::ranges::find_if(operands_, is_bare_name);
            name != operands_.end())
            throw Failure(exit_bad_input, "there is no file '" + *name +
                                              "'; for a function, give an offset, as in " + *name +
                                              "+0x0");
        Input input(operands_);
        if (operands_.empty() && !source_.vmcore.empty() &&
            (isatty(STDIN_FILENO) || input.first_bytes().empty()))
            return decoder.decode_log(Dump(source_.vmcore).log());
        if (operands_.empty() && isatty(STDIN_FILENO))
            warn("paste a stack trace, and type Ctrl-D to end; or see: ksymres decode --help");
        return decoder.decode_input(input);
    }

private:
    // faddr2line and decode_stacktrace.sh take the vmlinux first.
    void take_debug_files() {
        if (operands_.empty() || kind_of_regular_file(operands_.front()) != KSYMRES_BACKEND_VMLINUX)
            return;
        const std::string path = operands_.front();
        operands_.erase(operands_.begin());
        default_module_ = module_file_stem(path);
        if (default_module_.empty() && source_.is_live())
            source_.vmlinux = path;
        else
            lines_.paths.push_back(path);
    }

    Decoder::Style style() const {
        Decoder::Style style{.json = json_, .explains = explain_};
        if (explain_ && json_)
            throw Failure(exit_bad_input,
                          "--explain adds to the text, which --json leaves out; for "
                          "records, give the values to: ksymres explain --json");
        if (addresses_ != "auto")
            style.is_return_address = addresses_ == "return";
        if (context_.empty() && source_trees_.empty())
            return style;

        const auto context = context_.empty() ? 2 : parse_number(context_);
        if (!context || *context > UINT32_MAX)
            throw Failure(exit_bad_input, "--context: '" + context_ + "' is not a number of lines");
        style.source_text.emplace(source_trees_, *context);
        if (source_.is_live() && lines_.paths.empty())
            style.default_release = kernel_release();
        return style;
    }

    int decode_arguments(Decoder &decoder) const {
        ExitStatus status = exit_ok;
        for (auto operand = operands_.begin(); operand != operands_.end();) {
            std::string frame = *operand++;
            // The shell has split "foo+0x10/0x40 [zed]".
            if (operand != operands_.end() && operand->starts_with('[') &&
                !operand->starts_with("[<"))
                frame += ' ' + *operand++;
            else if (!default_module_.empty() && frame.find('[') == frame.npos)
                frame += " [" + default_module_ + ']';
            status = std::max(status, decoder.decode_argument(frame));
        }
        return status;
    }

    SourceOptions source_;
    LineOptions lines_;
    std::string release_;
    std::string addresses_ = "auto";
    std::string context_;
    std::vector<std::string> source_trees_;
    bool explain_ = false;
    bool json_ = false;
    std::vector<std::string> operands_;
    std::string default_module_;
};

const Registration<Decode> decode_command("decode",
                                          "Adds source lines and inlined calls to stack traces");

} // namespace
} // namespace ksr::tool
