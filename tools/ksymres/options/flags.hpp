// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace ksr::tool {

// The options of one command. CLI11 takes seconds to compile, so only flags.cpp includes it.
class Flags {
public:
    // `name` is what the user typed, such as "ksymres lookup".
    Flags(std::string name, const std::string &summary, std::vector<std::string> arguments);
    ~Flags();

    void flag(const char *names, bool &target, const char *help);
    void option(const char *names, const char *value_name, std::string &target, const char *help);
    void option(const char *names, const char *value_name, std::vector<std::string> &target,
                const char *help);
    void choice(const char *names, std::vector<std::string> choices, std::string &target,
                const char *help);

    // The arguments that are no options. `usage` shows them, as in "[FILE]".
    void operands(const char *usage, std::vector<std::string> &target, size_t least = 0,
                  size_t most = SIZE_MAX);
    // Leaves everything from the first operand on alone, as a launcher must. Call it first.
    void stop_at_first_operand();

    // Runs once the targets have their values.
    void after_parse(std::function<void()> action) { after_parse_ = std::move(action); }

    // Ends the help.
    void footer(const std::string &text);

    // False if it printed the help or the version instead. Bad usage is a Failure.
    bool parse();

    // In place of parse(): whether there is no operand, and no option lacks its value.
    bool are_all_options();

private:
    std::string help() const;
    bool parse_options();
    [[noreturn]] void refuse(const std::string &problem) const;

    std::string name_;
    std::vector<std::string> arguments_;
    std::unique_ptr<CLI::App> app_; // null if no argument is an option
    std::function<void()> after_parse_;
    std::string operand_usage_;
    std::vector<std::string> *operands_ = nullptr;
    size_t least_operands_ = 0;
    size_t most_operands_ = 0;
};

} // namespace ksr::tool
