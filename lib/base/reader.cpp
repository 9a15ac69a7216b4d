// SPDX-License-Identifier: MIT
#include "base/reader.hpp"

#include "base/error.hpp"

#include <iconv.h>
#include <poll.h>
#include <unistd.h>

namespace ksr {
namespace {

class DescriptorReader final : public Reader {
public:
    DescriptorReader(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}

    size_t read(std::span<char> room) override {
        for (;;) {
            const ssize_t count = ::read(fd_, room.data(), room.size());
            if (count >= 0)
                return count;
            pollfd readable{fd_, POLLIN, 0};
            if (errno == EAGAIN)
                poll(&readable, 1, -1);
            // /dev/kmsg reports records that were overwritten with EPIPE, and then carries on.
            else if (const int code = errno; code != EINTR && code != EPIPE)
                throw StreamError(code, "cannot read " + name_ + ": " + error_text(code));
        }
    }

private:
    int fd_;
    std::string name_;
};

class JoinedReader final : public Reader {
public:
    JoinedReader(std::string_view start, std::unique_ptr<Reader> rest)
        : start_(start), rest_(std::move(rest)) {}

    size_t read(std::span<char> room) override {
        if (start_.empty())
            return rest_ ? rest_->read(room) : 0;
        const size_t count = start_.copy(room.data(), room.size());
        start_.remove_prefix(count);
        return count;
    }

private:
    std::string_view start_;
    std::unique_ptr<Reader> rest_;
};

class Converter : public Reader {
protected:
    Converter(std::string_view start, std::unique_ptr<Reader> rest, std::string name)
        : buffer_(start), unconverted_(buffer_), rest_(std::move(rest)), name_(std::move(name)) {}

    // Adds to unconverted_. False at the end.
    bool read_more() {
        if (!rest_)
            return false;
        const size_t kept = unconverted_.size();
        std::memmove(buffer_.data(), unconverted_.data(), kept);
        buffer_.resize(std::max(buffer_.size(), kept + usual_size));
        const size_t count = rest_->read(std::span(buffer_).subspan(kept));
        unconverted_ = {buffer_.data(), kept + count};
        if (count == 0)
            rest_.reset();
        return count != 0;
    }

    [[noreturn]] void refuse(const char *reason) const {
        throw StreamError(EBADMSG, name_ + ": " + reason);
    }

    std::string buffer_;
    std::string_view unconverted_;

private:
    std::unique_ptr<Reader> rest_;
    std::string name_;
};

class CompressedReader final : public Converter {
public:
    CompressedReader(std::string_view start, std::unique_ptr<Reader> rest, std::string name)
        : Converter(start, std::move(rest), std::move(name)) {}

    size_t read(std::span<char> room) override {
        std::span<char> left = room;
        while (left.size() == room.size()) {
            if (state_ == Progress::damaged)
                refuse("the compressed data is damaged or cut short");
            if (state_ == Progress::ended && !start_stream())
                break;
            const size_t unread = unconverted_.size();
            state_ = decompressor_->step(unconverted_, left);
            if (state_ == Progress::more && left.size() == room.size() &&
                unconverted_.size() == unread && !read_more())
                state_ = decompressor_->may_end_here() ? Progress::ended : Progress::damaged;
        }
        return room.size() - left.size();
    }

private:
    using Progress = Decompressor::Progress;

    // Streams may be concatenated, with zeros as padding. False at the end.
    bool start_stream() {
        do
            unconverted_.remove_prefix(
                std::min(unconverted_.find_first_not_of('\0'), unconverted_.size()));
        while (unconverted_.size() < longest_magic && read_more());
        if (unconverted_.empty())
            return false;
        const std::optional<Compression> compression = compression_of(unconverted_);
        if (!compression)
            refuse("something else follows the compressed data");
        decompressor_ = Decompressor::create(*compression);
        return true;
    }

    std::unique_ptr<Decompressor> decompressor_;
    Progress state_ = Progress::ended;
};

class Utf16Reader final : public Converter {
public:
    Utf16Reader(std::string_view start, std::unique_ptr<Reader> rest, std::string name)
        : Converter(start, std::move(rest), std::move(name)) {
        if (reinterpret_cast<intptr_t>(iconv_) == -1)
            refuse("it is UTF-16, which this system's iconv cannot convert; save it as UTF-8");
    }
    ~Utf16Reader() override { iconv_close(iconv_); }

    size_t read(std::span<char> room) override {
        for (;;) {
            char *from = const_cast<char *>(unconverted_.data());
            char *to = room.data();
            size_t unread = unconverted_.size();
            size_t unfilled = room.size();
            const bool invalid =
                iconv(iconv_, &from, &unread, &to, &unfilled) == SIZE_MAX && errno == EILSEQ;
            unconverted_ = {from, unread};
            if (unfilled != room.size())
                return room.size() - unfilled;
            if (!invalid && read_more())
                continue;
            if (!unconverted_.empty())
                refuse(
                    "it has the byte order mark of UTF-16, but the text is damaged or cut short");
            return 0;
        }
    }

private:
    iconv_t iconv_ = iconv_open("UTF-8", "UTF-16");
};

} // namespace

std::unique_ptr<Reader> read_descriptor(int fd, const std::string &name) {
    return std::make_unique<DescriptorReader>(fd, name);
}

std::unique_ptr<Reader> read_joined(std::string_view start, std::unique_ptr<Reader> rest) {
    return std::make_unique<JoinedReader>(start, std::move(rest));
}

std::unique_ptr<Reader> read_compressed(std::string_view start, std::unique_ptr<Reader> rest,
                                        const std::string &name) {
    return std::make_unique<CompressedReader>(start, std::move(rest), name);
}

std::unique_ptr<Reader> read_utf16(std::string_view start, std::unique_ptr<Reader> rest,
                                   const std::string &name) {
    return std::make_unique<Utf16Reader>(start, std::move(rest), name);
}

} // namespace ksr
