// SPDX-License-Identifier: MIT
#include "ksymres/command.hpp"

#include <algorithm>
#include <cerrno>

namespace ksr::tool {
namespace {

using Arguments = std::vector<std::string>;

// Null if there is none.
const CommandEntry *command_named(std::string_view name) {
    const auto entry = std::ranges::find(commands(), name, &CommandEntry::name);
    return entry == commands().end() ? nullptr : &*entry;
}

struct Invocation {
    std::unique_ptr<Command> command;
    Flags flags;

    Invocation(const CommandEntry &entry, Arguments arguments)
        : command(entry.create()),
          flags(entry.name.empty() ? "ksymres" : "ksymres " + std::string(entry.name),
                entry.summary, std::move(arguments)) {
        command->declare(flags);
    }

    int run(Output &output) { return flags.parse() ? command->run(output) : exit_ok; }
};

// A command's options may come before its name, and only its own declarations tell that name from
// an option's value. The plain command's count too, so that the message is about the wrong option.
int run(Arguments arguments, Output &output) {
    const CommandEntry &plain = *command_named("");
    for (auto word = arguments.begin(); word != arguments.end(); ++word) {
        const CommandEntry *named = word->empty() ? nullptr : command_named(*word);
        const auto follows_options_of = [&](const CommandEntry &entry) {
            return Invocation(entry, {arguments.begin(), word}).flags.are_all_options();
        };
        if (named && (follows_options_of(*named) || follows_options_of(plain))) {
            arguments.erase(word);
            return Invocation(*named, std::move(arguments)).run(output);
        }
    }
    return Invocation(plain, std::move(arguments)).run(output);
}

class Help final : public Command {
public:
    void declare(Flags &flags) override {
        flags.operands("[COMMAND]", names_, 0, 1);
        flags.footer("Example:\n  ksymres help decode");
    }

    int run(Output &output) override {
        const CommandEntry *entry = command_named(names_.empty() ? "" : names_.front());
        if (!entry)
            throw Failure(exit_bad_input,
                          "there is no command '" + names_.front() + "'; see: ksymres help");
        return Invocation(*entry, {"--help"}).run(output);
    }

private:
    Arguments names_;
};

const Registration<Help> help_command("help", "Prints the help of a command");

ExitStatus status_for(int code) {
    return code == EBADMSG || code == EFBIG ? exit_bad_input : exit_no_source;
}

template <class Action>
int reporting_failure(Action action) {
    try {
        return action();
    } catch (const Failure &failure) {
        warn(failure.what());
        return failure.status();
    } catch (const StreamError &error) {
        warn(error.what());
        return exit_bad_input;
    } catch (const Error &error) {
        warn(error.what());
        return status_for(error.code());
    } catch (const std::bad_alloc &) {
        warn("out of memory");
        return exit_no_source;
    } catch (const std::exception &error) {
        warn(error.what());
        return exit_no_source;
    }
}

} // namespace
} // namespace ksr::tool

int main(int argc, char **argv) {
    using namespace ksr::tool;
    ksr::Output output;
    const int status = reporting_failure([&] { return run({argv + 1, argv + argc}, output); });
    return reporting_failure([&] {
        output.flush();
        return status;
    });
}
