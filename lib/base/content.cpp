// SPDX-License-Identifier: MIT
#include "base/content.hpp"

#include <sys/stat.h>

namespace ksr {

Content Content::open(const std::string &path, size_t limit) {
    struct stat status {};
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
        return Content(std::make_shared<FileReader>(path));
    return {Bytes::from(read_file(path, limit)), path};
}

Bytes Content::read(uint64_t offset, uint64_t size) const {
    if (offset >= this->size())
        return {};
    size = std::min(size, this->size() - offset);
    return file_ ? file_->read(offset, size) : bytes_.slice(offset, size);
}

} // namespace ksr
