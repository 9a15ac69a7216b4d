// SPDX-License-Identifier: MIT
#pragma once

#include "base/file_reader.hpp"

namespace ksr {

// What a reader takes pieces from: a file, or bytes that were unpacked or came through a pipe.
// Copies share it.
class Content {
public:
    Content(Bytes bytes, std::string path) : bytes_(std::move(bytes)), path_(std::move(path)) {}
    explicit Content(std::shared_ptr<const FileReader> file)
        : file_(std::move(file)), path_(file_->path()) {}

    // The limit is for a pipe, which it reads to its end.
    static Content open(const std::string &path, size_t limit);

    // For messages.
    const std::string &path() const { return path_; }
    // Null unless it is a regular file.
    const FileReader *file() const { return file_.get(); }
    const std::shared_ptr<const FileReader> &shared_file() const { return file_; }
    uint64_t size() const { return file_ ? file_->size() : bytes_.view.size(); }

    // As much of the piece as lies inside.
    Bytes read(uint64_t offset, uint64_t size) const;

private:
    std::shared_ptr<const FileReader> file_;
    Bytes bytes_;
    std::string path_;
};

} // namespace ksr
