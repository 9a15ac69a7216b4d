// SPDX-License-Identifier: MIT
#pragma once

#include "oops/decode/frame_locator.hpp"

namespace ksr {

// A line of a log, with its carrier undone.
struct SeenLine {
    std::string_view text;    // without its newline
    std::string_view message; // the same, without mail quotes, timestamps and syslog's header
    std::span<const TextFrame> frames;
    std::span<const FrameLocator::Answer> answers; // one for each frame
    const Boot &boot;
    // match_for(boot) gives the resolver, the slide and how that is known. It opens them on first
    // use.
    FrameLocator &locator;
};

// Adds lines of its own to what decode writes.
class LineCommenter {
public:
    virtual ~LineCommenter() = default;

    // Gets every line in order. What it appends goes below the line and its source lines, indented.
    virtual void comment(const SeenLine &line, std::vector<std::string> &added) = 0;
    // At the end of the text.
    virtual void finish(std::vector<std::string> & /*added*/) {}
};

} // namespace ksr
