// SPDX-License-Identifier: MIT
#include "base/input.hpp"

#include "base/decompress.hpp"
#include "base/error.hpp"
#include "base/reader.hpp"

#include <algorithm>
#include <chrono>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ksr {
namespace {

using namespace std::string_view_literals;

[[noreturn]] void fail(const std::string &name, int code = errno) {
    throw StreamError(code, "cannot read " + name + ": " + error_text(code));
}

bool is_standard_input(const std::string &path) {
    return path.empty() || path == "-";
}

// The kernel's trace_pipe and the like pose as regular files, but have no size.
bool is_rereadable(const struct stat &status) {
    return S_ISREG(status.st_mode) && status.st_size != 0;
}

// As in `ksymres annotate log >> log`, which would never end.
bool is_also_output(int fd) {
    struct stat input {};
    struct stat output {};
    return fstat(fd, &input) == 0 && is_rereadable(input) && fstat(STDOUT_FILENO, &output) == 0 &&
           input.st_dev == output.st_dev && input.st_ino == output.st_ino;
}

bool is_utf16(std::string_view start, const std::string &name) {
    if (start.starts_with("\xff\xfe\0\0"sv) || start.starts_with("\0\0\xfe\xff"sv))
        throw StreamError(EBADMSG, name + " is UTF-32; save it as UTF-8");
    return start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
}

} // namespace

Input::Input(const std::string &path) : Input(std::vector{path}) {}

Input::Input(std::vector<std::string> paths)
    : paths_(std::move(paths)), buffer_(new char[longest_block + Reader::usual_size]) {
    if (paths_.empty())
        paths_.emplace_back();
    // A mistyped name should not cost the work on those before it.
    for (const std::string &path : std::span(paths_).subspan(1))
        if (!is_standard_input(path) && faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) != 0)
            fail(path);
    open_file(0);
    const int fd = descriptor();
    struct stat status {};
    if (fstat(fd, &status) != 0)
        fail(name_);
    first_offset_ = is_rereadable(status) ? lseek(fd, 0, SEEK_CUR) : -1;
}

Input::~Input() = default;

void Input::open_file(size_t index) {
    const std::string &path = paths_[index_ = index];
    if (is_standard_input(path)) {
        name_ = "standard input";
        file_ = Fd();
    } else {
        name_ = path;
        Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
        if (!file)
            fail(name_);
        file_ = std::move(file);
    }
    if (is_also_output(descriptor()))
        throw StreamError(EINVAL, name_ + " is also the output; write to another file");
    read_from(read_descriptor(descriptor(), name_));
}

int Input::descriptor() const {
    return file_ ? file_.get() : STDIN_FILENO;
}

void Input::read_from(std::unique_ptr<Reader> reader) {
    reader_ = std::move(reader);
    failure_ = nullptr;
    held_ = given_ = blocks_given_ = 0;
    started_ = ended_ = had_mark_ = false;
}

void Input::wait_for_short_pipe() {
    using namespace std::chrono;
    constexpr size_t limit = 64 << 20;
    if (first_offset_ >= 0 || paths_.size() != 1)
        return;
    std::optional<steady_clock::time_point> deadline;
    for (pollfd readable{descriptor(), POLLIN, 0}; piped_.size() <= limit;) {
        const size_t count = reader_->read({buffer_.get(), Reader::usual_size});
        piped_.append(buffer_.get(), count);
        is_short_pipe_ = count == 0;
        deadline = deadline.value_or(steady_clock::now() + 500ms);
        const auto left = duration_cast<milliseconds>(*deadline - steady_clock::now());
        if (is_short_pipe_ || poll(&readable, 1, std::max<int>(left.count(), 0)) != 1)
            break;
    }
    read_from(read_joined(piped_, is_short_pipe_ ? nullptr : std::move(reader_)));
}

bool Input::can_rewind() const {
    if (is_short_pipe_)
        return true;
    return first_offset_ >= 0 && std::all_of(paths_.begin() + 1, paths_.end(), [](auto &path) {
               struct stat status {};
               return !is_standard_input(path) && stat(path.c_str(), &status) == 0 &&
                      is_rereadable(status);
           });
}

void Input::rewind() {
    if (is_short_pipe_)
        return read_from(read_joined(piped_, nullptr));
    open_file(0);
    if (lseek(descriptor(), first_offset_, SEEK_SET) < 0)
        fail(name_);
}

void Input::fill() {
    size_t count = 0;
    try {
        count = reader_->read({buffer_.get() + held_, Reader::usual_size});
    } catch (const StreamError &) {
        failure_ = std::current_exception();
    }
    held_ += count;
    ended_ = count == 0;
}

// Enough for any magic bytes, but a short line must not wait for the next.
void Input::fill_start() {
    constexpr size_t enough = 16;
    static_assert(enough >= longest_magic);
    while (!ended_ && held_ < enough && !std::memchr(buffer_.get(), '\n', held_))
        fill();
}

void Input::start_file() {
    if (std::exchange(started_, true))
        return;
    const auto held = [&] { return std::string_view(buffer_.get(), held_); };
    const auto convert = [&](auto make_reader) {
        reader_ = make_reader(held(), ended_ ? nullptr : std::move(reader_), name_);
        held_ = 0;
        ended_ = false;
        fill_start();
    };
    fill_start();
    if (is_compressed(held()))
        convert(read_compressed);
    if (is_utf16(held(), name_))
        convert(read_utf16);
    had_mark_ = held().starts_with(utf8_mark);
    given_ = had_mark_ ? utf8_mark.size() : 0;
}

std::string_view Input::first_bytes() {
    start_file();
    return {buffer_.get() + given_, held_ - given_};
}

std::string_view Input::mark() const {
    return had_mark_ && starts_file() ? utf8_mark : "";
}

std::string_view Input::next_block_of_file() {
    start_file();
    ++blocks_given_;
    held_ -= given_;
    std::memmove(buffer_.get(), buffer_.get() + given_, held_);
    for (size_t searched = 0;; searched = held_, fill()) {
        const std::string_view held(buffer_.get(), held_);
        if (const void *end = memrchr(held.data() + searched, '\n', held_ - searched))
            return held.substr(0, given_ = static_cast<const char *>(end) + 1 - held.data());
        if (ended_)
            return held.substr(0, given_ = held_);
        if (held_ >= longest_block) {
            const size_t gap = held.find_last_of(" \t\r,;");
            return held.substr(0, given_ = gap != held.npos ? gap + 1 : held_);
        }
    }
}

std::string_view Input::next_block_before_failure() {
    for (;; open_file(index_ + 1))
        if (const std::string_view block = next_block_of_file();
            !block.empty() || failure_ || index_ + 1 == paths_.size())
            return block;
}

std::string_view Input::next_block() {
    const std::string_view block = next_block_before_failure();
    if (block.empty() && failure_)
        std::rethrow_exception(failure_);
    return block;
}

std::string Input::read_all(size_t limit) {
    std::string text;
    for (std::string_view block; !(block = next_block()).empty(); text += block)
        if (block.size() > limit - text.size())
            throw StreamError(EFBIG,
                              name_ + " is larger than the limit of " + describe_size(limit));
    return text;
}

std::string read_text(const std::string &path, size_t limit) {
    return to_text(decompress(read_file(path, limit), limit, path), path);
}

std::string to_text(std::string bytes, const std::string &name) {
    if (is_utf16(bytes, name)) {
        const std::unique_ptr<Reader> reader = read_utf16(bytes, nullptr, name);
        std::string piece(Reader::usual_size, '\0');
        bytes.clear();
        while (const size_t count = reader->read(piece))
            bytes.append(piece, 0, count);
    }
    if (bytes.starts_with(utf8_mark))
        bytes.erase(0, utf8_mark.size());
    require_text(bytes, name);
    return bytes;
}

void require_text(std::string_view block, const std::string &name) {
    if (block.find('\0') != block.npos)
        throw StreamError(EBADMSG, name + " has NUL bytes, so it is damaged, is not text, or is "
                                          "UTF-16 without a byte order mark");
}

} // namespace ksr
