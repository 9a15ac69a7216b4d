// SPDX-License-Identifier: MIT
#pragma once

#include "oops/text/text_frame.hpp"

#include <map>
#include <string>

namespace ksr {

// The modules that a log has named so far, in its frames and after "Modules linked in:".
class KnownModules {
public:
    // For each line that has no frame.
    void read_line(std::string_view message);

    // For each frame, with the rest of its line. After "[xf" it takes the one module that starts
    // so, or else marks the frame as cut. It also marks a frame whose module is out of tree.
    void complete(TextFrame &frame, std::string_view after);

private:
    static constexpr size_t most_modules = 1024;

    void read_list(std::string_view message);

    bool in_list_ = false;
    std::map<std::string, bool, std::less<>> modules_; // whether each is out of tree
};

} // namespace ksr
