// SPDX-License-Identifier: MIT
#include "base/decompress.hpp"

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/little_endian.hpp"

#include <algorithm>
#include <functional>

namespace ksr {
namespace {

using Progress = Decompressor::Progress;

[[noreturn]] void refuse_size(const std::string &path, size_t limit) {
    throw Error(EFBIG, path + " unpacks to more than the limit of " + describe_size(limit));
}

// Zero if unknown. Only a guess: there may be other streams, or bytes after the last.
uint64_t expected_size(std::string_view packed) {
    const std::optional<Compression> compression = compression_of(packed);
    if (!compression || packed.size() < 4)
        return 0;
    if (compression != Compression::gzip)
        return Decompressor::create(*compression)->stated_size(packed).value_or(0);
    // gzip ends with the size modulo 4 GiB, which is believed only at a usual ratio.
    const uint64_t size = load_le<uint32_t>(&packed[packed.size() - 4]);
    return size / 32 <= packed.size() ? size : 0;
}

// In constant memory. Returns how many bytes of the input it used.
size_t unpack_in_pieces(std::string_view packed, size_t limit, const std::string &path,
                        const std::function<void(std::string_view)> &take) {
    std::string piece(size_t{1} << 17, '\0');
    std::string_view input = packed;
    size_t total = 0;
    while (const std::optional<Compression> compression = compression_of(input)) {
        const auto decompressor = Decompressor::create(*compression);
        if (decompressor->stated_size(input).value_or(0) > limit)
            refuse_size(path, limit);
        for (Progress state = Progress::more; state != Progress::ended;) {
            std::span<char> room(piece);
            const size_t unread = input.size();
            state = decompressor->step(input, room);
            const size_t filled = piece.size() - room.size();
            if (state == Progress::more && filled == 0 && input.size() == unread)
                state = decompressor->may_end_here() ? Progress::ended : Progress::damaged;
            if (state == Progress::damaged)
                throw Error(EBADMSG, path + ": the compressed data is damaged or cut short");
            if ((total += filled) > limit)
                refuse_size(path, limit);
            take({piece.data(), filled});
        }
    }
    return packed.size() - input.size();
}

} // namespace

Unpacked unpack(std::string_view packed, size_t limit, const std::string &path) {
    // What outgrows both this and its stated size is only measured at first, and unpacked again if
    // it proves to be within the limit.
    constexpr size_t held_on_trust = 128 << 20;
    const uint64_t expected = expected_size(packed);
    Unpacked result;
    std::string &content = result.content;
    if (expected <= limit)
        content.reserve(expected);
    const size_t most_held = std::max(content.capacity(), held_on_trust);

    size_t size = 0;
    result.used = unpack_in_pieces(packed, limit, path, [&](std::string_view piece) {
        if ((size += piece.size()) <= most_held)
            content += piece;
        else
            std::string().swap(content);
    });
    if (size > most_held) {
        content.reserve(size);
        unpack_in_pieces(packed, limit, path, [&](std::string_view piece) { content += piece; });
    }
    return result;
}

std::string decompress(std::string content, size_t limit, const std::string &path) {
    if (!is_compressed(content))
        return content;
    return unpack(content, limit, path).content;
}

} // namespace ksr
