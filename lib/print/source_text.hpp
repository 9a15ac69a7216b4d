// SPDX-License-Identifier: MIT
#pragma once

#include "base/output.hpp"

#include <ksymres/lines.h>
#include <map>
#include <vector>

namespace ksr {

// Shows the source code around frames.
class SourceText {
public:
    SourceText(std::vector<std::string> trees, unsigned context)
        : trees_(std::move(trees)), context_(context) {}

    // The release, unless it is empty, is that of an installed tree to fall back on.
    void put(Output &output, const ksymres_frame &frame, const std::string &release,
             std::string_view indentation, std::string_view newline);

private:
    const std::vector<std::string> &lines_of(const ksymres_frame &frame,
                                             const std::string &release);

    std::vector<std::string> trees_;
    unsigned context_;
    std::map<const char *, std::vector<std::string>> files_; // by ksymres_frame.path
    bool has_warned_ = false;
};

} // namespace ksr
