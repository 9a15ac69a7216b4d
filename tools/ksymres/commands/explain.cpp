// SPDX-License-Identifier: MIT
#include "base/input.hpp"
#include "base/json_writer.hpp"
#include "ksymres/command.hpp"
#include "ksymres/input/address_list.hpp"
#include "ksymres/input/advice.hpp"
#include "ksymres/options/source_flags.hpp"
#include "oops/pointer/open_explainer.hpp"

#include <algorithm>
#include <unistd.h>

namespace ksr::tool {
namespace {

void put_explanation_record(Output &output, uint64_t value, const Explanation &explanation) {
    JsonWriter json(output);
    json.begin_object().key("address").hex(value);
    json.field("kind", kind_name(explanation.kind));
    json.field("description", explanation.description + explanation.as_number);
    if (explanation.is_guess)
        json.field("guessed", true);
    for (const Detail &detail : explanation.details) {
        json.escaped_key(detail.key);
        detail.text.empty() ? json.value(detail.number) : json.value(detail.text);
    }
    json.end_object().end_line();
}

void put_explanation_line(Output &output, uint64_t value, const Explanation &explanation) {
    output.put(hex(value) + ": " + explanation.description + explanation.as_number + '\n');
}

// It gets a line too, so that the output stays in step with the input.
void put_withheld(Output &output, std::string_view token, bool json) {
    constexpr const char *description = "a %p that the kernel withheld";
    if (json) {
        JsonWriter record(output);
        record.begin_object().field("kind", kind_name(KSYMRES_KIND_UNKNOWN));
        record.field("description", description).end_object().end_line();
    } else {
        output.put_printable(std::string(token) + ": " + description);
        output.put('\n');
    }
}

std::string advise_on_argument(std::string_view token) {
    const std::string word(token);
    if (access(word.c_str(), F_OK) == 0)
        return "for an oops, use: ksymres decode --explain FILE; for a list: ksymres explain < "
               "FILE";
    const char *advice = advise_on_place(word);
    return advice ? advice : name_advice;
}

constexpr const char *value_advice =
    "for the registers of an oops, pipe it to: ksymres decode --explain";

class Explain final : public Command {
public:
    void declare(Flags &flags) override {
        flags.operands("[ADDR...]", operands_);
        declare_source(flags, source_);
        flags.option("--machine", "NAME", machine_,
                     "The values are from another host, whose `uname -m` is this");
        flags.flag("--json", json_, "Write JSON Lines");
        flags.footer(R"(With no ADDR, reads standard input.

Examples:
  sudo ksymres explain 0xffff888004a1c0c8
  ksymres explain dead000000000122 fffffffffffffff4
  ksymres explain --vmcore vmcore --json ffffc90000013e28

Exit status: 0 all explained; 1 some are unknown; 2 bad usage or input; 3 no source.)");
    }

    int run(Output &output) override {
        open_resolver();
        Explainer explainer = open_explainer();
        const bool streaming = operands_.empty() || operands_ == std::vector<std::string>{"-"};
        AddressList list(
            streaming ? "standard input" : "",
            [&](std::string_view withheld) {
                answer(explainer, list.addresses, output);
                if (!withheld.empty())
                    put_withheld(output, withheld, json_);
                output.flush();
            },
            [&](std::string_view token) {
                const bool is_argument = std::ranges::count(operands_, token) != 0;
                return is_argument ? advise_on_argument(token) : value_advice;
            });
        if (resolver_)
            list.set_kernel(*resolver_);
        if (!source_.is_live() || !machine_.empty()) {
            const Target own = resolver_ ? resolver_->target() : Target{};
            list.set_target(machine_.empty() ? own : Target::of_machine(machine_, own.text_start));
        }

        if (streaming) {
            if (isatty(STDIN_FILENO) && operands_.empty())
                warn("type values, and Ctrl-D to end; or see: ksymres explain --help");
            Input input("-");
            for (std::string_view block; !(block = input.next_block()).empty(); output.flush()) {
                list.read(block);
                answer(explainer, list.addresses, output);
            }
        } else {
            for (const std::string &operand : operands_)
                list.read_argument(operand);
            answer(explainer, list.addresses, output);
        }
        output.flush();
        if (any_unknown_ && !why_no_resolver_.empty())
            warn("this is only what the numbers show, since " + why_no_resolver_);
        else if (any_unknown_ && !source_.vmlinux.empty() && source_.slide.empty())
            warn("values from a boot with KASLR need its Kernel Offset, as --slide");
        return std::max(list.finish(), any_unknown_ ? exit_unresolved : exit_ok);
    }

private:
    // Unless the user named a source, a failure is no error: many values need no symbols.
    void open_resolver() {
        const bool is_chosen =
            !source_.is_live() || source_.backend != "auto" || !source_.slide.empty();
        if (!is_chosen && !machine_.empty())
            return;
        try {
            resolver_ = source_.open();
        } catch (const Error &error) {
            if (is_chosen)
                throw;
            why_no_resolver_ = error.what();
        }
    }

    Explainer open_explainer() const {
        try {
            return ksr::open_explainer(resolver_ ? &*resolver_ : nullptr,
                                       machine_.empty() ? nullptr : machine_.c_str());
        } catch (const Error &error) {
            if (error.code() != EINVAL)
                throw;
            throw Failure(exit_bad_input, std::string("--machine: ") + error.what());
        }
    }

    // Empties the list.
    void answer(Explainer &explainer, std::vector<uint64_t> &values, Output &output) {
        explainer.explain(values, [&](uint64_t value, const Explanation &explanation) {
            any_unknown_ |= explanation.kind == KSYMRES_KIND_UNKNOWN;
            (json_ ? put_explanation_record : put_explanation_line)(output, value, explanation);
            return true;
        });
        values.clear();
    }

    SourceOptions source_;
    std::string machine_;
    bool json_ = false;
    std::vector<std::string> operands_;
    std::optional<Symbolizer> resolver_;
    std::string why_no_resolver_;
    bool any_unknown_ = false;
};

const Registration<Explain> explain_command("explain", "Says what each value is, symbol or not");

} // namespace
} // namespace ksr::tool
