// SPDX-License-Identifier: MIT
#include "ksymres/options/flags.hpp"

#include "base/failure.hpp"
#include "base/output.hpp"

#include "base/version.hpp"
#include <CLI/CLI.hpp>
#include <span>

namespace ksr::tool {
namespace {

class HelpFormatter : public CLI::Formatter {
public:
    explicit HelpFormatter(std::string usage) : usage_(std::move(usage)) { column_width(26); }

    std::string make_usage(const CLI::App *, std::string) const override { return usage_; }

    std::string make_option_opts(const CLI::Option *option) const override {
        const std::string &value = option->get_option_text();
        return value.empty() ? "" : ' ' + value;
    }

private:
    std::string usage_;
};

// A negative decimal address is an operand, and so is "-".
bool looks_like_option(const std::string &argument) {
    return argument.size() > 1 && argument[0] == '-' && (argument[1] < '0' || argument[1] > '9');
}

// CLI11's time grows with the square of the arguments. What follows no option is an operand for
// certain, so CLI11 gets one placeholder for each run of those: a NUL, which no argument can hold.
class OperandRuns {
public:
    // Returns the arguments in reverse, as CLI11 takes them.
    std::vector<std::string> fold(std::span<const std::string> arguments) {
        std::vector<std::string> folded;
        for (size_t i = 0; i < arguments.size(); ++i) {
            if (looks_like_option(arguments[i]) ||
                (i != 0 && looks_like_option(arguments[i - 1]))) {
                folded.push_back(arguments[i]);
            } else if (!folded.empty() && folded.back() == placeholder_) {
                runs_.back() = {runs_.back().data(), runs_.back().size() + 1};
            } else {
                folded.push_back(placeholder_);
                runs_.push_back(arguments.subspan(i, 1));
            }
        }
        std::ranges::reverse(folded);
        return folded;
    }

    std::vector<std::string> unfold(const std::vector<std::string> &remaining) const {
        std::vector<std::string> operands;
        auto run = runs_.begin();
        for (const std::string &each : remaining) {
            const auto added = each == placeholder_ ? *run++ : std::span(&each, 1);
            operands.insert(operands.end(), added.begin(), added.end());
        }
        return operands;
    }

private:
    const std::string placeholder_{'\0'};
    std::vector<std::span<const std::string>> runs_;
};

} // namespace

Flags::Flags(std::string name, const std::string &summary, std::vector<std::string> arguments)
    : name_(std::move(name)), arguments_(std::move(arguments)) {
    // With no option there is nothing to parse, and setting up would take longer than the answer.
    if (std::ranges::none_of(arguments_, looks_like_option) || arguments_.front() == "--")
        return;
    app_ = std::make_unique<CLI::App>(summary, name_);
    app_->allow_extras();
    app_->set_help_flag("-h,--help", "Print this help");
    app_->set_version_flag("-V,--version", std::string("ksymres ") + version(),
                           "Print the version");
}

Flags::~Flags() = default;

void Flags::flag(const char *names, bool &target, const char *help) {
    if (app_)
        app_->add_flag(names, target, help);
}

void Flags::option(const char *names, const char *value_name, std::string &target,
                   const char *help) {
    // An unset shell variable must not quietly turn a file into the running kernel.
    if (app_)
        app_->add_option(names, target, help)
            ->option_text(value_name)
            ->check(
                [](const std::string &value) { return value.empty() ? "the value is empty" : ""; });
}

void Flags::option(const char *names, const char *value_name, std::vector<std::string> &target,
                   const char *help) {
    if (app_)
        app_->add_option(names, target, help)->option_text(value_name)->allow_extra_args(false);
}

void Flags::choice(const char *names, std::vector<std::string> choices, std::string &target,
                   const char *help) {
    if (!app_)
        return;
    const std::string listed = CLI::detail::join(choices, "|");
    app_->add_option(names, target, help)
        ->option_text(listed)
        ->check([listed, choices = std::move(choices)](const std::string &value) {
            return std::ranges::count(choices, value) != 0 ? ""
                                                           : "'" + value + "' is not " + listed;
        });
}

void Flags::operands(const char *usage, std::vector<std::string> &target, size_t least,
                     size_t most) {
    operand_usage_ = usage;
    operands_ = &target;
    least_operands_ = least;
    most_operands_ = most;
}

void Flags::stop_at_first_operand() {
    if (app_ && !looks_like_option(arguments_.front()))
        app_.reset();
    if (app_)
        app_->prefix_command();
}

void Flags::footer(const std::string &text) {
    if (app_)
        app_->footer(text);
}

std::string Flags::help() const {
    app_->formatter(std::make_shared<HelpFormatter>(
        "Usage: " + name_ + " [OPTIONS]" + (operands_ ? ' ' + operand_usage_ : "") + '\n'));
    return app_->help();
}

void Flags::refuse(const std::string &problem) const {
    throw Failure(exit_bad_input, problem + "; see: " + name_ + " --help");
}

// Leaves only the operands in arguments_.
bool Flags::parse_options() {
    const std::vector<std::string> arguments = std::move(arguments_);
    const auto print = [](const std::string &text) {
        Output output;
        output.put(text);
        output.flush();
        return false;
    };

    const auto separator = std::ranges::find(arguments, "--");
    OperandRuns runs;
    try {
        app_->parse(runs.fold({arguments.begin(), separator}));
    } catch (const CLI::CallForHelp &) {
        return print(help());
    } catch (const CLI::CallForVersion &version) {
        return print(version.what() + std::string("\n"));
    } catch (const CLI::ParseError &error) {
        refuse(error.what());
    }

    std::vector<std::string> &operands = arguments_ = runs.unfold(app_->remaining());
    const bool launcher = app_->get_prefix_command();
    for (const std::string &operand : operands) {
        if (looks_like_option(operand))
            refuse("there is no option " + operand);
        if (launcher)
            break;
    }
    if (separator != arguments.end())
        operands.insert(operands.end(), separator + (launcher && !operands.empty() ? 0 : 1),
                        arguments.end());
    return true;
}

bool Flags::are_all_options() {
    if (!app_ || std::ranges::count(arguments_, "--") != 0)
        return arguments_.empty();
    try {
        app_->parse(std::vector(arguments_.rbegin(), arguments_.rend()));
    } catch (const CLI::ArgumentMismatch &) {
        return false;
    } catch (const CLI::ParseError &) {
        // A wrong value, or a call for help, which parse() will deal with.
    }
    return std::ranges::all_of(app_->remaining(), looks_like_option);
}

bool Flags::parse() {
    if (app_ && !parse_options())
        return false;
    if (!app_ && !arguments_.empty() && arguments_.front() == "--")
        arguments_.erase(arguments_.begin());
    if (arguments_.size() < least_operands_)
        refuse("expected " + operand_usage_);
    if (arguments_.size() > most_operands_)
        refuse("unexpected argument '" + arguments_[most_operands_] + "'");
    if (operands_)
        *operands_ = std::move(arguments_);
    if (after_parse_)
        after_parse_();
    return true;
}

} // namespace ksr::tool
