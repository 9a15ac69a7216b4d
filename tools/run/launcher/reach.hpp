// SPDX-License-Identifier: MIT
//
// Which programs a preloaded library cannot serve.
#pragma once

#include <optional>
#include <span>
#include <string>

namespace ksr::tool {

struct Obstacle {
    std::string reason; // such as "/bin/x is statically linked"
    // The library does get in. But Go opens files without libc, and a shell only starts the
    // program.
    bool loads_preload = false;
};

// Of a program, or of a script's interpreter. Nothing if there is none, or if that cannot be told.
std::optional<Obstacle> obstacle_in(std::string path);

// Also of what a shell, or a command such as timeout, is told to run.
std::optional<Obstacle> obstacle_in_command(const std::string &path,
                                            std::span<const std::string> arguments);

} // namespace ksr::tool
