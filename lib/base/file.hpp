// SPDX-License-Identifier: MIT
#pragma once

#include "base/fd.hpp"

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <sys/types.h>
#include <utility>

namespace ksr {

// Read-only bytes, and a share in whatever keeps them alive: pages or a string.
struct Bytes {
    std::string_view view;
    std::shared_ptr<const void> owner;

    static Bytes from(std::string content);
    Bytes slice(size_t offset, size_t size) const { return {view.substr(offset, size), owner}; }
};

Fd open_for_reading(const std::string &path);

// One read(), retried if interrupted. Zero means the end.
size_t read_some(const Fd &fd, char *buffer, size_t size, const std::string &path);

// False, with errno set, if it could not.
bool write_all(const Fd &fd, std::string_view content);

// Reads to the end, pipes included. EFBIG past the limit.
std::string read_file(const std::string &path, size_t limit);

// For files in /proc and /sys that need not exist.
std::optional<std::string> try_read_file(const std::string &path);

// For megabytes that are about to be written: a fault for each page would cost more than filling
// it.
void prefer_huge_pages(void *start, size_t size);

// Writing past RLIMIT_FSIZE raises a signal that would kill our caller.
bool fits_size_limit(size_t size);

// For ksymres's own files; a user's is an OutputFile. Readers see the old file or the whole new
// one. A durable file also survives a power cut.
enum class Durability { disposable, durable };
void replace_file(const std::string &path, std::string_view content, mode_t mode,
                  Durability durability);

std::string describe_size(size_t bytes);

} // namespace ksr
