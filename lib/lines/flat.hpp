// SPDX-License-Identifier: MIT
//
// Arrays laid end to end, so that a file is used without parsing, and read only where it is used.
#pragma once

#include "base/paged_bytes.hpp"

namespace ksr {

template <class Array>
void append_flat(std::string &bytes, const Array &array) {
    const uint64_t size = array.size() * sizeof(typename Array::value_type);
    bytes.append(reinterpret_cast<const char *>(&size), sizeof size);
    if (size != 0)
        bytes.append(reinterpret_cast<const char *>(array.data()), size);
    bytes.append(-size % 8, '\0');
}

// For an array that is filled in place. Returns where its items start.
inline size_t append_blank_flat(std::string &bytes, uint64_t size) {
    const size_t start = bytes.append(reinterpret_cast<const char *>(&size), sizeof size).size();
    bytes.append(size + -size % 8, '\0');
    return start;
}

// Where the next array starts. The bytes must outlive the arrays.
struct FlatReader {
    PagedBytes &bytes;
    uint64_t offset = 0;
};

template <class Item>
class FlatArray {
public:
    explicit FlatArray(FlatReader &reader) : bytes_(&reader.bytes), start_(reader.offset + 8) {
        uint64_t size = 0;
        bytes_->pick(reader.offset, sizeof size).copy(reinterpret_cast<char *>(&size), sizeof size);
        if (start_ > bytes_->size() || size > bytes_->size() - start_)
            refuse();
        count_ = size / sizeof(Item);
        reader.offset = start_ + size + -size % 8;
    }

    size_t size() const { return count_; }
    bool empty() const { return count_ == 0; }

    std::span<const Item> slice(size_t first, size_t count) const {
        if (first > count_ || count > count_ - first)
            refuse();
        const std::string_view piece =
            bytes_->pick(start_ + first * sizeof(Item), count * sizeof(Item));
        return {reinterpret_cast<const Item *>(piece.data()), count};
    }
    std::span<const Item> all() const {
        return {reinterpret_cast<const Item *>(bytes_->view(start_, count_ * sizeof(Item)).data()),
                count_};
    }
    const Item &operator[](size_t index) const { return slice(index, 1)[0]; }

    // For an array of strings.
    const char *text(size_t offset) const {
        // Finding the end would wait for memory that the caller may prefetch.
        if (bytes_->is_loaded() && offset < count_ && (*this)[count_ - 1] == '\0')
            return &(*this)[offset];
        return bytes_->pick_text(start_ + offset).data();
    }

private:
    [[noreturn]] static void refuse() { throw Error(EBADMSG, "a line index is damaged"); }

    PagedBytes *bytes_;
    uint64_t start_;
    size_t count_ = 0;
};

// For megabytes that are about to be filled.
template <class Array>
void reserve_ready(Array &array, size_t count) {
    array.reserve(count);
    void *start = array.data();
    size_t size = count * sizeof(typename Array::value_type);
    if (size > 16 * PagedBytes::page_size && std::align(PagedBytes::page_size, 1, start, size))
        prepare_pages(static_cast<char *>(start), size);
}

template <class Item>
std::vector<Item> ready_array(size_t count) {
    std::vector<Item> array;
    reserve_ready(array, count);
    array.resize(count);
    return array;
}

// Appends the text and a NUL, and returns where it starts.
inline uint32_t append_string(std::string &strings, std::string_view text) {
    if (strings.size() + text.size() >= UINT32_MAX)
        throw Error(EFBIG, "a debug file has more than 4 GiB of names");
    const uint32_t start = strings.size();
    strings.append(text).push_back('\0');
    return start;
}

} // namespace ksr
