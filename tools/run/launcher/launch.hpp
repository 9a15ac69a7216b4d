// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

namespace ksr::tool {

// As a shell has them.
constexpr int exit_cannot_run = 126;
constexpr int exit_not_found = 127;

// What to say when the tool cannot be served.
enum class Messages { none, warnings, all };

// Becomes the program, with the hooks preloaded, and with our files mounted if the hooks cannot
// reach it. The command starts with the name that the program is to see. If the program cannot
// start, it returns the exit status that a shell would give.
int launch(const std::string &program, std::vector<std::string> command, Messages messages);

} // namespace ksr::tool
