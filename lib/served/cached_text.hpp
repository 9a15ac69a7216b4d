// SPDX-License-Identifier: MIT
//
// A file's text in /run, as a row of pieces: the core's lines, and each module's. A list of the
// pieces lies beside it, so that a new text can take over those that are still true.
#pragma once

#include "base/output.hpp"
#include "served/run_folder.hpp"

#include <functional>
#include <vector>

namespace ksr {

struct TextPiece {
    uint64_t key; // zero if it is never to be used again
    uint64_t offset;
    uint64_t size;
};

// The text that was last written. A missing or damaged one has no pieces.
class CachedText {
public:
    CachedText(const RunFolder &folder, std::string_view name);

    bool has_state(uint64_t state) const { return !pieces_.empty() && state == state_; }
    // Null if there is none.
    const TextPiece *piece(uint64_t key) const;
    // At offset zero, which it shares with no other process.
    Fd open() const;

private:
    friend class TextWriter;

    const RunFolder &folder_;
    std::string name_;
    Fd file_;
    uint64_t state_ = 0;
    std::vector<TextPiece> pieces_;
};

// Writes the next text. Nothing changes for readers until commit().
class TextWriter {
public:
    explicit TextWriter(const CachedText &old);
    TextWriter(const TextWriter &) = delete;
    TextWriter &operator=(const TextWriter &) = delete;
    ~TextWriter();

    // Takes the old text's piece with that key, or else calls `write`.
    void add(uint64_t key, const std::function<void(Output &)> &write);
    // For a piece that can change while its key stays the same. Call it from `write`.
    void never_reuse_piece() { pieces_.back().key = 0; }

    int descriptor() const { return file_.get(); }
    // Returns the text, opened for reading.
    Fd commit(uint64_t state);

private:
    void copy(const TextPiece &piece);

    const CachedText &old_;
    Fd file_;
    Output output_;
    std::vector<TextPiece> pieces_;
};

} // namespace ksr
