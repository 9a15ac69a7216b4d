// SPDX-License-Identifier: MIT
#pragma once

#include "base/failure.hpp"
#include "lines/lines.hpp"
#include "source/source_options.hpp"

namespace ksr {

// The options that say where debug info comes from.
struct LineOptions {
    std::vector<std::string> paths;
    bool index = false;
    // A missing file's message leaves out the places that were searched.
    bool is_brief = false;
    // Call evidence.add() with the source of the symbols before open().
    BuildEvidence evidence;

    bool are_given() const { return index || !paths.empty(); }

    // The release is empty if it is not known.
    Lines open(const SourceOptions &source, std::string release,
               ksymres_notice_handler notify) const;
};

} // namespace ksr
