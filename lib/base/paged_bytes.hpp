// SPDX-License-Identifier: MIT
#pragma once

#include "base/file_reader.hpp"

#include <functional>
#include <vector>

namespace ksr {

// A part of a file, of which each page is read when it is first needed and then stays where it is.
// Threads may share it only after load_all(), or if they use nothing but copy().
class PagedBytes {
public:
    static constexpr size_t page_size = 4096;
    // Vouches for a page, in place of the file's time of change. It throws if it cannot.
    using PageCheck = std::function<void(size_t page, std::string_view content)>;

    PagedBytes() = default;
    explicit PagedBytes(Bytes whole) : bytes_(std::move(whole)) {}
    PagedBytes(std::shared_ptr<const FileReader> file, uint64_t offset, uint64_t size,
               PageCheck check = {});

    size_t size() const { return bytes_.view.size(); }

    // As much of the piece as lies inside.
    std::string_view view(uint64_t offset, uint64_t size) {
        const std::string_view piece = clip(offset, size);
        if (file_ && !piece.empty())
            load(offset / page_size, (offset + piece.size() - 1) / page_size + 1);
        return piece;
    }
    // The same for a piece that is used once, and so is not kept here.
    Bytes copy(uint64_t offset, uint64_t size) const;
    // Up to the next NUL, which follows the view. Empty if there is none.
    std::string_view text(uint64_t offset);

    // As view() and text(), for small pieces from all over the file. The first few are copied out
    // of a buffer, since a fresh page for each costs more than reading it. Two calls for one piece
    // may give two copies. Each is aligned as its offset is, up to 8 bytes.
    std::string_view pick(uint64_t offset, uint64_t size) {
        return file_ ? pick_from_file(offset, size) : clip(offset, size);
    }
    std::string_view pick_text(uint64_t offset);

    // After this the file is no longer used.
    void load_all();
    bool is_loaded() const { return !file_; }

private:
    std::string_view clip(uint64_t offset, uint64_t size) const {
        return offset < this->size() ? bytes_.view.substr(offset, size) : std::string_view();
    }
    void load(size_t first_page, size_t end_page);
    void read(size_t first_page, std::span<char> pages) const;
    std::string_view pick_from_file(uint64_t offset, uint64_t size);
    // Empty if the page is in its place already, or is better put there.
    std::string_view buffered_page(size_t page);
    std::string_view keep(std::string_view piece, uint64_t offset);

    struct Picks;

    Bytes bytes_;
    std::shared_ptr<const FileReader> file_; // null once every page is here
    char *pages_ = nullptr;
    uint64_t offset_ = 0;
    std::vector<bool> is_loaded_;
    PageCheck check_;
    std::shared_ptr<Picks> picks_;
};

} // namespace ksr
