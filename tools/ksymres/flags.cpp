// SPDX-License-Identifier: MIT
#include "ksymres/flags.hpp"

#include "text/failure.hpp"
#include "text/output.hpp"

#include <CLI/CLI.hpp>
#include <ksymres/ksymres.h>

namespace tool {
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

} // namespace

Flags::Flags(const std::string &name, const std::string &summary)
    : app_(std::make_unique<CLI::App>(summary, name)) {
    app_->allow_extras();
    app_->set_help_flag("-h,--help", "Print this help");
    app_->set_version_flag("-V,--version", std::string("ksymres ") + ksymres_version(),
                           "Print the version");
}

Flags::~Flags() = default;

void Flags::flag(const char *names, bool &target, const char *help) {
    app_->add_flag(names, target, help);
}

void Flags::option(const char *names, const char *value_name, std::string &target,
                   const char *help) {
    // An unset shell variable must not quietly turn a file into the running kernel.
    app_->add_option(names, target, help)
        ->option_text(value_name)
        ->check([](const std::string &value) { return value.empty() ? "the value is empty" : ""; });
}

void Flags::option(const char *names, const char *value_name, std::vector<std::string> &target,
                   const char *help) {
    app_->add_option(names, target, help)->option_text(value_name)->allow_extra_args(false);
}

void Flags::choice(const char *names, std::vector<std::string> choices, std::string &target,
                   const char *help) {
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
    app_->prefix_command();
}

void Flags::footer(const std::string &text) {
    app_->footer(text);
}

std::string Flags::help() const {
    app_->formatter(std::make_shared<HelpFormatter>("Usage: " + app_->get_name() + " [OPTIONS]" +
                                                    (operands_ ? ' ' + operand_usage_ : "") +
                                                    '\n'));
    return app_->help();
}

bool Flags::parse(const std::vector<std::string> &arguments) {
    const auto refuse = [&](const std::string &problem) {
        throw Failure(exit_bad_input, problem + "; see: " + app_->get_name() + " --help");
    };
    const auto print = [](const std::string &text) {
        Output output;
        output.put(text);
        output.flush();
        return false;
    };

    const auto separator = std::ranges::find(arguments, "--");
    try {
        app_->parse(std::vector(std::reverse_iterator(separator), arguments.rend()));
    } catch (const CLI::CallForHelp &) {
        return print(help());
    } catch (const CLI::CallForVersion &version) {
        return print(version.what() + std::string("\n"));
    } catch (const CLI::ParseError &error) {
        refuse(error.what());
    }

    std::vector<std::string> operands = app_->remaining();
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
    if (operands.size() < least_operands_)
        refuse("expected " + operand_usage_);
    if (operands.size() > most_operands_)
        refuse("unexpected argument '" + operands[most_operands_] + "'");
    if (operands_)
        *operands_ = std::move(operands);
    return true;
}

} // namespace tool
