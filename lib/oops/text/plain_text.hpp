// SPDX-License-Identifier: MIT
#pragma once

#include "oops/text/line_prefix.hpp"

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace ksr {

// Text with some pieces replaced, which remembers where each byte came from.
class Rewriting {
public:
    void begin(std::string_view source);
    // In the order of the source.
    void replace(size_t start, size_t end, std::string_view replacement);
    // The source itself if nothing was replaced.
    std::string_view finish();

    bool is_empty() const { return edits_.empty(); }
    size_t copied() const { return copied_; }
    // Where, in the source, the byte at a position starts and ends.
    size_t start_of(size_t position) const;
    size_t end_of(size_t position) const;

private:
    struct Edit {
        size_t start, end; // in the result
        size_t source_start, source_end;
    };
    const Edit *last_edit_up_to(size_t position) const;

    std::string_view source_;
    std::string result_;
    std::vector<Edit> edits_;
    size_t copied_ = 0;
};

// True if the result may hold further escapes.
bool undo_escapes(std::string_view text, Rewriting &rewriting);
void undo_wraps(std::string_view text, PrefixReader &prefixes, Rewriting &rewriting);

// Text as the kernel or a tracer wrote it, from text that terminals, syslog, mail and web pages
// have carried: no colour, no escapes, and no frame broken across lines.
class PlainText {
public:
    // The result lasts until the next call, and no longer than the original.
    std::string_view undo(std::string_view original);
    // In its place, for a text that is known to be plain.
    std::string_view adopt(std::string_view original) {
        used_ = 0;
        return original;
    }

    // Where, in the original, the plain byte at a position starts and ends.
    size_t start_of(size_t position) const;
    size_t end_of(size_t position) const;
    bool is_original() const { return used_ == 0; }

private:
    // Escapes nest, as with colour in JSON in a web page.
    static constexpr size_t most_escapings = 3;

    std::array<Rewriting, most_escapings + 1> layers_;
    size_t used_ = 0;
    PrefixReader prefixes_;
};

} // namespace ksr
