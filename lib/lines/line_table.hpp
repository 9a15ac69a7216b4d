// SPDX-License-Identifier: MIT
//
// Addresses to chains of frames, for one compilation unit or, as the index, for a whole file.
//
// The rows are packed in blocks, each of which needs no other. A block is a list of ULEB128
// numbers:
//   the count of rows, and the size of each row's code
//   the count of scopes, and the bytes that they take
//   five numbers for each scope: its function; twice the distance back to its caller, plus one if
//     its code starts in this block; its home file and line; and the position of the call, or zero
//   two numbers for each row: its scope and its position
// So one row and its scopes are found by counting numbers, without decoding the others.
//
// A position is told from the home of the scope that it is in: twice the zigzag difference of the
// lines. In another file, the bits of the file's number go below that difference, and one is added.
#pragma once

#include "lines/frames_by_row.hpp"

#include <array>
#include <deque>

namespace ksr {

class LineTable {
public:
    // Item zero of the files, scopes and strings stands for "none".
    struct File {
        uint32_t path;
        uint32_t relative_path;
    };
    // A function, or one place where it was inlined.
    struct Scope {
        uint32_t function;
        uint32_t caller;
        uint32_t call_file;
        uint32_t call_line;
    };
    // Holds from its address to the next row's.
    struct Row {
        uint32_t scope;
        uint32_t file;
        uint32_t line;
        bool operator==(const Row &) const = default;
    };
    struct BlockStart {
        uint64_t address;
        uint64_t offset;
    };
    static constexpr size_t rows_per_block = 64;
    // A search reads the address of the first block of each group, and then one group.
    static constexpr size_t blocks_per_group = 32;
    static unsigned file_bits(size_t file_count) { return std::bit_width(file_count) % 32; }

    // Unpacked. Its scopes are numbered apart from other blocks'.
    struct Block {
        struct Scope : LineTable::Scope {
            uint32_t home_file;
            uint32_t home_line;
            bool starts_here;
        };
        size_t row_count = 0;
        std::array<uint64_t, rows_per_block + 1> addresses{}; // and the end of the last row
        std::array<Row, rows_per_block> rows{};
        std::vector<Scope> scopes;
    };

    explicit LineTable(FlatReader reader);

    // The innermost frame for each address, or null.
    void find(std::span<const uint64_t> addresses, const ksymres_frame **frames);

    size_t block_count() const { return starts_.size() - 1; }
    void unpack(size_t index, Block &block) const;
    std::span<const File> files() const { return files_.all(); }
    const char *text(uint32_t offset) const { return offset ? strings_.text(offset) : nullptr; }
    // The offsets, rising, of the names and paths that match.
    std::vector<uint32_t> strings_matching(const std::string &glob) const;

private:
    void search(std::span<const uint64_t> addresses, const ksymres_frame **frames);
    std::string_view packed_block(std::span<const BlockStart> bounds) const;
    const ksymres_frame *make_frames(std::string_view block, size_t row);

    FlatArray<uint64_t> groups_;
    FlatArray<BlockStart> starts_; // and one for the end
    FlatArray<File> files_;
    FlatArray<char> strings_;
    FlatArray<char> blocks_;

    // Frames are made on first use, and kept by row.
    std::deque<ksymres_frame> frames_;
    FramesByRow by_row_;
    // Most frames lie in a few headers, and a name from an index on disk costs two reads.
    struct FileName {
        uint32_t number;
        const char *relative;
        const char *path;
    };
    std::array<FileName, 64> recent_files_{};

    // A profile asks for the same few addresses again and again. Empty until that shows.
    size_t searches_ = 0;
    std::vector<FrameAt> recent_;
};

} // namespace ksr
