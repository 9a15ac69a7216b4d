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
    // so, or else marks the frame as cut.
    void complete(TextFrame &frame, std::string_view after);

    // x86 lists the modules of an oops after its trace, so ask again once that has been read.
    bool is_out_of_tree(std::string_view module) const {
        const auto known = modules_.find(module);
        return known != modules_.end() && known->second;
    }

private:
    static constexpr size_t most_modules = 1024;

    void read_list(std::string_view message);

    bool in_list_ = false;
    std::map<std::string, bool, std::less<>> modules_; // whether each is out of tree
};

} // namespace ksr
