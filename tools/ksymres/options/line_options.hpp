// SPDX-License-Identifier: MIT
#pragma once

#include "ksymres/options/source_options.hpp"
#include "ksymres/output/failure.hpp"
#include "ksymres/output/frame_writer.hpp"

#include <ksymres/lines.hpp>
#include <optional>

namespace ksr::tool {

// Nothing unless the file is a vmlinuz or the like. That has no lines, but tells whose to look for.
std::optional<std::string> release_of_boot_image(const std::string &path);

// The options that say where debug info comes from.
struct LineOptions {
    std::vector<std::string> paths;
    bool index = false;
    // A missing file's message leaves out the places that were searched.
    bool is_brief = false;

    void declare(Flags &flags) {
        flags.option("--debug-dir", "DIR", paths,
                     "Look here first for debug files; may be repeated");
        flags.flag("--index", index, "Index the debug files even for a few addresses");
    }

    bool are_given() const { return index || !paths.empty(); }

    // The release is empty if it is not known.
    ksymrespp::Lines open(const SourceOptions &source, std::string release,
                          ksymres_notice_handler notify = print_notice) const;
};

} // namespace ksr::tool
