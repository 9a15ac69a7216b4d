// SPDX-License-Identifier: MIT
#include "base/input.hpp"
#include "ksymres/command.hpp"
#include "ksymres/coprocess.hpp"
#include "ksymres/input/address_list.hpp"
#include "ksymres/input/advice.hpp"
#include "ksymres/input/near_names.hpp"
#include "ksymres/options/source_flags.hpp"
#include "ksymres/options/style_options.hpp"
#include "print/frame_writer.hpp"
#include "print/symbol_writer.hpp"
#include "source/symbolizer.hpp"

#include <algorithm>
#include <unistd.h>

namespace ksr::tool {
namespace {

std::string help_footer() {
    constexpr size_t column = 12;
    std::string text = "Commands, each with its own --help:\n";
    for (const CommandEntry &entry : commands())
        if (!entry.name.empty())
            text += "  " + std::string(entry.name) + std::string(column - entry.name.size(), ' ') +
                    entry.summary + '\n';
    return text + R"(
Examples:
  sudo ksymres 0xffffffff81234567
  sudo ksymres --json --format pB < return-addresses.txt
  ksymres --vmlinux vmlinux --slide 0x1a00000 ffffffff82c34567

Exit status: 0 all resolved; 1 some were not; 2 bad usage or input; 3 no source or no permission.)";
}

constexpr const char *text_advice = "for addresses within text, pipe it to: ksymres annotate; for "
                                    "a stack trace, to: ksymres decode";

std::string advise_on_argument(std::string_view token, const std::vector<std::string> &arguments) {
    const std::string word(token);
    if (access(word.c_str(), F_OK) == 0)
        return "to read a file, use: ksymres annotate FILE, ksymres decode FILE or ksymres < FILE; "
               "for a profile: ksymres stacks FILE";
    if (const char *advice = advise_on_place(word))
        return advice;
    if (std::ranges::count(arguments, word) == 0)
        return text_advice;
    NearNames near(word);
    for (const CommandEntry &entry : commands())
        if (!entry.name.empty())
            near.consider(entry.name, nullptr);
    const std::string command = near.list();
    return (command.empty() ? "" : "for the command, type " + command + "; ") + name_advice;
}

// Resolves addresses and writes a line for each.
class Answerer {
public:
    Answerer(Symbolizer resolver, SymbolStyle style, bool json, Output &output)
        : resolver_(std::move(resolver)), style_(style), json_(json), output_(output) {
        if (json)
            style_.resolve_flags |= KSYMRES_RESOLVE_LOCATE;
    }

    void add_lines(LineOptions options, const SourceOptions &source) {
        const char *release = resolver_.kernel().release;
        options.evidence.add(resolver_);
        lines_ = options.open(source, release ? release : "", print_notice);
        style_.resolve_flags |= KSYMRES_RESOLVE_LOCATE;
    }

    const Symbolizer &resolver() const { return resolver_; }

    // Empties the list.
    void answer(AddressList &list) {
        std::vector<uint64_t> &addresses = list.addresses;
        auto guessed = list.guessed.begin();
        if (style_.strip_tags)
            for (const uint64_t text = resolver_.kernel().text_start;
                 uint64_t & address : addresses)
                address = strip_tags(address, text);
        // Few enough for the answers to stay in the processor's cache until they are written.
        constexpr size_t batch_size = 2048;
        for (std::span<const uint64_t> rest = addresses; !rest.empty();) {
            const auto batch = rest.first(std::min(rest.size(), batch_size));
            resolver_.resolve(batch, symbols_, style_.resolve_flags);
            for (const size_t first = batch.data() - addresses.data();
                 guessed != list.guessed.end() && *guessed < first + batch.size(); ++guessed)
                if (Symbol &symbol = symbols_[*guessed - first]; symbol.name)
                    symbol.flags |= KSYMRES_SYMBOL_GUESSED;
            if (lines_)
                lines_->find(symbols_, sources_, style_.resolve_flags & KSYMRES_RESOLVE_BACKTRACE);
            write_symbols();
            rest = rest.subspan(batch.size());
        }
        addresses.clear();
        list.guessed.clear();
    }

    void answer_withheld(std::string_view token) {
        if (json_) {
            put_record(nullptr, {}, backend_name(resolver_.backend()));
        } else {
            output_.put_printable(token);
            output_.put('\n');
        }
    }

    ExitStatus status() const { return last_unknown_ ? exit_unresolved : exit_ok; }
    bool has_unexplained_miss() const {
        return last_unknown_ && resolver_.why_unknown(*last_unknown_).empty();
    }

private:
    void write_symbols() {
        const char *backend = backend_name(resolver_.backend());
        for (const ksymres_symbol &symbol : symbols_) {
            if (!symbol.name)
                last_unknown_ = symbol.address;
            if (!json_ && !lines_) [[likely]]
                put_symbol_line(output_, symbol, style_.format_flags);
            else
                put_details(&symbol - symbols_.data(), backend);
        }
    }

    void put_details(size_t index, const char *backend) {
        const ksymres_symbol &symbol = symbols_[index];
        const ksymres_source source = lines_ ? sources_[index] : ksymres_source{};
        if (lines_ && index % prefetch_count == 0)
            prefetch_frames(std::span(sources_).subspan(index));
        if (json_)
            return put_record(&symbol, source, backend);
        put_symbol(output_, symbol, style_.format_flags);
        put_frames_in_line(output_, source);
        output_.put('\n');
    }

    void put_record(const ksymres_symbol *symbol, const ksymres_source &source,
                    const char *backend) {
        JsonWriter json(output_);
        put_symbol_keys(json.begin_object(), symbol, backend);
        if (style_.resolve_flags & KSYMRES_RESOLVE_BACKTRACE)
            output_.put(return_address_key);
        if (lines_)
            put_frame_keys(output_, source);
        json.end_object().end_line();
    }

    Symbolizer resolver_;
    SymbolStyle style_;
    bool json_;
    Output &output_;
    std::vector<ksymres_symbol> symbols_;
    std::optional<Lines> lines_;
    std::vector<ksymres_source> sources_;
    std::optional<uint64_t> last_unknown_;
};

class Resolve final : public Command {
public:
    void declare(Flags &flags) override {
        flags.operands("[ADDR...]", operands_);
        declare_source(flags, source_);
        style_.declare(flags);
        flags.flag("--lines", with_lines_, "Add source lines and inlined calls");
        declare_debug_info(flags, lines_);
        flags.flag("--json", json_, "Write JSON Lines");
        flags.flag("--coprocess", coprocess_, "Answer a program's requests, a line for each line");
        flags.footer(help_footer());
    }

    int run(Output &output) override {
        if (coprocess_)
            return run_coprocess(output);
        Answerer answerer(source_.open(), style_.style(), json_, output);
        if (with_lines_)
            answerer.add_lines(lines_, source_);
        else if (lines_.are_given())
            throw Failure(exit_bad_input, "--debug-dir and --index go with --lines");
        const bool streaming = operands_.empty() || operands_ == std::vector<std::string>{"-"};
        AddressList list(
            streaming ? "standard input" : "",
            [&](std::string_view withheld) {
                answerer.answer(list);
                if (!withheld.empty())
                    answerer.answer_withheld(withheld);
                output.flush();
            },
            [&](std::string_view token) {
                if (token.find('\0') != token.npos)
                    return std::string("with NUL bytes, this is damaged, is not text, or is UTF-16 "
                                       "without a byte order mark");
                return streaming ? text_advice : advise_on_argument(token, operands_);
            });
        if (source_.guess)
            list.allow_guesses();
        list.set_kernel(answerer.resolver());
        if (!source_.is_live())
            list.set_target(answerer.resolver().target());

        if (streaming) {
            if (isatty(STDIN_FILENO) && operands_.empty())
                warn("type addresses, and Ctrl-D to end; or see: ksymres --help");
            Input input("-");
            for (std::string_view block; !(block = input.next_block()).empty(); output.flush()) {
                if (block.starts_with("{\"address\":"))
                    throw Failure(exit_bad_input,
                                  "these are JSON records; `ksymres decode` adds lines to them");
                list.read(block);
                answerer.answer(list);
            }
        } else {
            for (const std::string &operand : operands_)
                list.preview(operand);
            for (const std::string &operand : operands_)
                list.read_argument(operand);
            answerer.answer(list);
        }
        const ExitStatus status = std::max(list.finish(), answerer.status());
        if (status == exit_unresolved && isatty(STDOUT_FILENO) && !json_ &&
            answerer.has_unexplained_miss()) {
            output.flush();
            explain_unknown();
        }
        return status;
    }

private:
    int run_coprocess(Output &output) const {
        const SymbolStyle style = style_.style();
        if (!operands_.empty() || with_lines_ || lines_.are_given() || style.strip_tags ||
            style.resolve_flags != 0 || style.format_flags != 0)
            throw Failure(exit_bad_input,
                          "--coprocess takes only the options that choose a source");
        answer_requests(source_, output);
        return exit_ok;
    }

    void explain_unknown() const {
        const bool lacks_slide = !source_.vmlinux.empty() && source_.slide.empty();
        warn(std::string("no symbol covers what is shown in hex: it may be heap, stack or user "
                         "memory, or from ") +
             (lacks_slide ? "a boot with KASLR, which needs --slide" : "another boot") +
             "; to learn more, use: ksymres explain ADDR");
    }

    SourceOptions source_;
    StyleOptions style_;
    LineOptions lines_;
    bool with_lines_ = false;
    bool json_ = false;
    bool coprocess_ = false;
    std::vector<std::string> operands_;
};

const Registration<Resolve> resolve_command(
    "", "Names kernel addresses as the kernel's %pS does. With no ADDR, reads standard input.");

} // namespace
} // namespace ksr::tool
