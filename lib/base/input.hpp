// SPDX-License-Identifier: MIT
//
// The one reader of text. It undoes any compression that base/decompressor.hpp knows, converts
// UTF-16 that has a byte order mark to UTF-8, and drops the mark of UTF-8. All else comes out byte
// for byte.
#pragma once

#include "base/file.hpp"

#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ksr {

class Reader;

// Files or pipes, read in constant memory. It throws StreamError, for a damaged file once all the
// text before the damage has been given.
class Input {
public:
    static constexpr size_t longest_block = 1 << 20;

    // An empty path or "-" is standard input.
    explicit Input(const std::string &path);
    // Each in turn; none means standard input. No block spans two files.
    explicit Input(std::vector<std::string> paths);
    Input(const Input &) = delete;
    Input &operator=(const Input &) = delete;
    ~Input();

    // The start of the first file, which next_block() will still give: at least its first line or
    // 16 bytes, if it has that much. Call it before next_block().
    std::string_view first_bytes();

    // As many whole lines as have arrived, newlines included, or nothing at the end. It waits only
    // if there is not one, so flush any output before each call. A block ends with no newline at
    // the end of a file, and in a line longer than longest_block, which is cut between words.
    // It lasts until the next call.
    std::string_view next_block();

    // Lets a pipe count as a regular file if it ends within half a second of its first byte, and
    // within 64 MiB. Call it before anything is read.
    void wait_for_short_pipe();

    // Whether the input is of regular files, and so can be read twice.
    bool can_rewind() const;

    // Gives each block to `preview` and then to `process`. If it can rewind, all is previewed
    // first.
    template <class Preview, class Process>
    void read_with_preview(Preview preview, Process process) {
        const bool twice = can_rewind();
        std::string_view block;
        while (twice && !(block = next_block_before_failure()).empty())
            preview(block);
        if (twice)
            rewind();
        while (!(block = next_block()).empty()) {
            if (!twice)
                preview(block);
            process(block);
        }
    }

    // All the blocks that are left. EFBIG past the limit.
    std::string read_all(size_t limit);

    // These are about the latest block. The name is for messages. The mark is that of UTF-8, if one
    // was dropped just before the block, for a command that copies its input.
    const std::string &name() const { return name_; }
    bool starts_file() const { return blocks_given_ == 1; }
    std::string_view mark() const;

private:
    void open_file(size_t index);
    int descriptor() const;
    void read_from(std::unique_ptr<Reader> reader);
    void start_file();
    void fill();
    void fill_start();
    void rewind();
    std::string_view next_block_of_file();
    std::string_view next_block_before_failure();

    std::vector<std::string> paths_;
    size_t index_ = 0;
    std::string name_;
    Fd file_;                    // none for standard input
    long long first_offset_ = 0; // of the first file; -1 unless it is regular
    std::string piped_;          // what wait_for_short_pipe() read
    bool is_short_pipe_ = false;
    std::unique_ptr<Reader> reader_;
    std::exception_ptr failure_;
    std::unique_ptr<char[]> buffer_;
    size_t held_ = 0;
    size_t given_ = 0;
    size_t blocks_given_ = 0;
    bool started_ = false;
    bool ended_ = false;
    bool had_mark_ = false;
};

// The same for a whole file, where "-" is a name like any other. EFBIG past the limit, and EBADMSG
// unless it is text.
std::string read_text(const std::string &path, size_t limit);

// The same for what has been read and unpacked already.
std::string to_text(std::string bytes, const std::string &name);

// For those who take nothing but text. Throws a StreamError that names the cause if there is a NUL.
void require_text(std::string_view block, const std::string &name);

// Files that were joined with `cat` have marks at the start of later lines too.
inline constexpr std::string_view utf8_mark = "\xef\xbb\xbf";
inline std::string_view without_mark(std::string_view line) {
    return line.substr(line.starts_with(utf8_mark) ? utf8_mark.size() : 0);
}

// Takes the first line of a block, with its newline if it has one.
inline std::string_view take_line(std::string_view &block) {
    const size_t end = block.find('\n');
    const std::string_view line = block.substr(0, end == std::string_view::npos ? end : end + 1);
    block.remove_prefix(line.size());
    return line;
}

} // namespace ksr
