// SPDX-License-Identifier: MIT
#pragma once

#include <optional>
#include <string_view>

namespace ksr {

// Tells whether a position in a stream of text is within JSON, and if so, within a string. Text is
// JSON if the whole stream starts as JSON does, or the line does.
class JsonTracker {
public:
    enum Place { outside, string, value };

    // Give every piece of the stream in turn, and ask of rising positions in between.
    void begin(std::string_view piece);
    Place place_of(size_t position);
    void end() { place_of(piece_.size()); }

private:
    void pass_string(std::string_view rest_of_line);

    std::string_view piece_;
    size_t seen_ = 0;
    size_t string_end_ = 0; // of the last that was passed
    size_t line_end_ = 0;
    std::optional<bool> stream_is_json_;
    bool opened_ = false; // the stream so far is one bracket or brace
    bool at_line_start_ = true;
    bool line_is_json_ = false;
    bool in_string_ = false; // the last string has not ended
};

} // namespace ksr
