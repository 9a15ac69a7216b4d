// SPDX-License-Identifier: MIT
//
// Text that is carried in JSON. The library reads it; nothing here writes JSON back.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ksr {

struct JsonLine {
    bool is_object = false; // or else it is one member of a pretty-printed object
    bool is_whole = false;  // false if it breaks off, or is not valid, before its last text
    // The message of a journal or a log collector. Failing that, any string that may hold a frame:
    // a stack is a key in bpftrace's JSON.
    std::vector<std::string> texts;
};

// Nothing for other text.
std::optional<JsonLine> read_json_line(std::string_view line);

// The length of the string that starts the text, with its quotes. Nothing if it has no end, or a
// bad escape.
std::optional<size_t> json_string_length(std::string_view text);

} // namespace ksr
