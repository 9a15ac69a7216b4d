// SPDX-License-Identifier: MIT
#include "profile/perf/compressed_records.hpp"

namespace ksr {

void CompressedRecords::unpack(std::string_view piece, const RecordVisitor &visit) {
    if (!stream_) {
        stream_ = Decompressor::create(Compression::zstd);
        buffer_.resize(1 << 17); // twice the longest record
    }
    for (bool was_full = false; !piece.empty() || was_full;) {
        std::span<char> room = std::span(buffer_).subspan(held_);
        if (stream_->step(piece, room) == Decompressor::Progress::damaged)
            throw Error(EBADMSG, "its compressed records are damaged");
        was_full = room.empty();
        std::string_view unpacked(buffer_.data(), buffer_.size() - room.size());
        while (const std::optional<Record> record = take_record(unpacked))
            visit(*record);
        held_ = unpacked.size();
        std::memmove(buffer_.data(), unpacked.data(), held_);
    }
}

} // namespace ksr
