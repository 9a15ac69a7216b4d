// SPDX-License-Identifier: MIT
#pragma once

#include "base/failure.hpp"
#include "source/source_options.hpp"

#include "lines/lines.hpp"
#include <optional>

namespace ksr {

// Nothing unless the file is a vmlinuz or the like. That has no lines, but tells whose to look for.
std::optional<std::string> release_of_boot_image(const std::string &path);

// The options that say where debug info comes from.
struct LineOptions {
    std::vector<std::string> paths;
    bool index = false;
    // A missing file's message leaves out the places that were searched.
    bool is_brief = false;

    bool are_given() const { return index || !paths.empty(); }

    // The release is empty if it is not known.
    Lines open(const SourceOptions &source, std::string release,
               ksymres_notice_handler notify) const;
};

} // namespace ksr
