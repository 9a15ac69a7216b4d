// SPDX-License-Identifier: MIT
#include "base/file.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ksr {

Bytes Bytes::from(std::string content) {
    auto owner = std::make_shared<const std::string>(std::move(content));
    return {*owner, owner};
}

Fd open_for_reading(const std::string &path) {
    Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (const int code = errno; !fd)
        throw_errno("cannot open " + path, code);
    return fd;
}

size_t read_some(const Fd &fd, char *buffer, size_t size, const std::string &path) {
    for (;;) {
        const ssize_t count = read(fd.get(), buffer, size);
        if (count >= 0)
            return count;
        if (const int code = errno; code != EINTR)
            throw_errno("cannot read " + path, code);
    }
}

bool write_all(const Fd &fd, std::string_view content) {
    while (!content.empty()) {
        const ssize_t written = write(fd.get(), content.data(), content.size());
        if (written < 0 && errno != EINTR)
            return false;
        content.remove_prefix(std::max<ssize_t>(written, 0));
    }
    return true;
}

std::string read_file(const std::string &path, size_t limit) {
    const Fd fd = open_for_reading(path);
    struct stat status {};
    const size_t known_size = fstat(fd.get(), &status) == 0 ? status.st_size : 0;

    std::string content;
    size_t used = 0;
    while (std::max(known_size, used) <= limit) {
        if (used == content.size())
            content.resize(std::min(std::max({known_size + 1, 2 * used, size_t{4096}}), limit + 1));
        const size_t count = read_some(fd, &content[used], content.size() - used, path);
        if (count == 0) {
            content.resize(used);
            return content;
        }
        used += count;
    }
    throw Error(EFBIG, path + " is larger than the limit of " + describe_size(limit));
}

std::optional<std::string> try_read_file(const std::string &path) {
    // The first exception of a process costs more than a whole answer.
    if (faccessat(AT_FDCWD, path.c_str(), F_OK, AT_EACCESS) != 0)
        return std::nullopt;
    try {
        return read_file(path, size_t{16} << 20);
    } catch (const Error &) {
        return std::nullopt;
    }
}

void prefer_huge_pages(void *start, size_t size) {
    constexpr size_t huge_page = 2 << 20;
    if (std::align(huge_page, huge_page, start, size))
        madvise(start, size - size % huge_page, MADV_HUGEPAGE);
}

bool fits_size_limit(size_t size) {
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

void replace_file(const std::string &path, std::string_view content, mode_t mode,
                  Durability durability) {
    if (!fits_size_limit(content.size()))
        throw_errno("cannot write " + path, EFBIG);
    std::string temporary = path + ".XXXXXX";
    const Fd fd(mkostemp(temporary.data(), O_CLOEXEC));
    if (fd && write_all(fd, content) && fchmod(fd.get(), mode) == 0 &&
        (durability == Durability::disposable || fsync(fd.get()) == 0) &&
        rename(temporary.c_str(), path.c_str()) == 0)
        return;

    const int code = errno;
    if (fd)
        unlink(temporary.c_str());
    throw_errno("cannot write " + path, code);
}

std::string describe_size(size_t bytes) {
    if (bytes >= 1 << 20)
        return std::to_string(bytes >> 20) + " MiB";
    return std::to_string(bytes) + " bytes";
}

} // namespace ksr
