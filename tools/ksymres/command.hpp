// SPDX-License-Identifier: MIT
#pragma once

#include "base/failure.hpp"
#include "base/output.hpp"
#include "ksymres/options/flags.hpp"

#include <string_view>

namespace ksr::tool {

class Command {
public:
    virtual ~Command() = default;
    virtual void declare(Flags &flags) = 0;
    // Returns the exit status, or throws a Failure. The output is flushed either way.
    virtual int run(Output &output) = 0;
};

struct CommandEntry {
    std::string_view name; // empty for the one that runs when no other is named
    const char *summary;
    std::unique_ptr<Command> (*create)();
};

inline std::vector<CommandEntry> &commands() {
    static std::vector<CommandEntry> table;
    return table;
}

// Each command's file adds itself to the table with one of these.
template <class T>
struct Registration {
    Registration(std::string_view name, const char *summary) {
        commands().push_back(
            {name, summary, []() -> std::unique_ptr<Command> { return std::make_unique<T>(); }});
    }
};

} // namespace ksr::tool
