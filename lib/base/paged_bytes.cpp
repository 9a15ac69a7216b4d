// SPDX-License-Identifier: MIT
#include "base/paged_bytes.hpp"

#include <algorithm>
#include <array>
#include <memory_resource>

namespace ksr {

struct PagedBytes::Picks {
    size_t count = 0;
    size_t page = SIZE_MAX; // in the buffer
    std::array<char, page_size> buffer;
    std::pmr::monotonic_buffer_resource copies{std::pmr::new_delete_resource()};
};

PagedBytes::PagedBytes(std::shared_ptr<const FileReader> file, uint64_t offset, uint64_t size,
                       PageCheck check)
    : file_(std::move(file)), offset_(offset), is_loaded_((size + page_size - 1) / page_size),
      check_(std::move(check)) {
    const std::shared_ptr<char> memory = reserve_pages(size);
    pages_ = memory.get();
    bytes_ = {{pages_, size}, memory};
}

void PagedBytes::read(size_t first_page, std::span<char> pages) const {
    const uint64_t start = offset_ + first_page * page_size;
    if (!check_)
        return file_->read_into(start, pages);
    if (!file_->read_unchecked(start, pages))
        throw FileChanged(file_->path());
    for (size_t at = 0; at < pages.size(); at += page_size)
        check_(first_page + at / page_size,
               std::string_view(pages.data(), pages.size()).substr(at, page_size));
}

void PagedBytes::load(size_t first_page, size_t end_page) {
    for (size_t page = first_page; page < end_page; ++page) {
        if (is_loaded_[page])
            continue;
        size_t end = page + 1;
        while (end < end_page && !is_loaded_[end])
            ++end;
        const size_t start = page * page_size;
        const std::span<char> run(pages_ + start, std::min(end * page_size, size()) - start);
        if (end - page > 1)
            prepare_pages(run.data(), run.size());
        read(page, run);
        for (size_t each = page; each < end; ++each)
            is_loaded_[each] = true;
    }
}

std::string_view PagedBytes::buffered_page(size_t page) {
    constexpr size_t most_picks = 2048;
    if (!picks_)
        picks_ = std::make_shared<Picks>();
    if (is_loaded_[page] || ++picks_->count > most_picks)
        return {};
    const size_t length = std::min(page_size, size() - page * page_size);
    if (picks_->page != page) {
        picks_->page = SIZE_MAX;
        read(page, {picks_->buffer.data(), length});
        picks_->page = page;
    }
    return {picks_->buffer.data(), length};
}

std::string_view PagedBytes::keep(std::string_view piece, uint64_t offset) {
    char *copy =
        static_cast<char *>(picks_->copies.allocate(offset % 8 + piece.size(), 8)) + offset % 8;
    return {copy, piece.copy(copy, piece.size())};
}

std::string_view PagedBytes::pick_from_file(uint64_t offset, uint64_t size) {
    size = clip(offset, size).size();
    const bool is_in_one_page = size != 0 && offset % page_size + size <= page_size;
    const std::string_view page = is_in_one_page ? buffered_page(offset / page_size) : "";
    return page.empty() ? view(offset, size) : keep(page.substr(offset % page_size, size), offset);
}

std::string_view PagedBytes::pick_text(uint64_t offset) {
    const std::string_view page = file_ && offset < size() ? buffered_page(offset / page_size) : "";
    const size_t start = offset % page_size, end = page.find('\0', start);
    if (end == page.npos)
        return text(offset);
    return keep(page.substr(start, end + 1 - start), 0).substr(0, end - start);
}

Bytes PagedBytes::copy(uint64_t offset, uint64_t size) const {
    const std::string_view piece = clip(offset, size);
    if (!file_ || piece.empty())
        return {piece, bytes_.owner};
    // The heap uses the same pages again for the next piece, where FileReader::read() maps new
    // ones.
    const auto buffer = std::make_shared_for_overwrite<char[]>(piece.size());
    file_->read_into(offset_ + offset, {buffer.get(), piece.size()});
    return {{buffer.get(), piece.size()}, buffer};
}

std::string_view PagedBytes::text(uint64_t offset) {
    for (uint64_t at = offset; at < size();) {
        const std::string_view piece = view(at, page_size - at % page_size);
        if (const size_t end = piece.find('\0'); end != piece.npos)
            return bytes_.view.substr(offset, at + end - offset);
        at += piece.size();
    }
    return "";
}

void PagedBytes::load_all() {
    if (!file_)
        return;
    prefer_huge_pages(pages_, size());
    load(0, is_loaded_.size());
    file_.reset();
    check_ = nullptr;
}

} // namespace ksr
