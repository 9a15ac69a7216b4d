// SPDX-License-Identifier: MIT
#include "base/cache.hpp"

#include "base/checksum.hpp"
#include "base/folder.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <ctime>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ksr {
namespace {

// A file is its content and then a seal for each page of that, so that a part can be used alone.
using Seal = uint64_t;
constexpr size_t page_bytes = PagedBytes::page_size;

// The seed holds the name and the size, so that a renamed or shortened file fails the check too.
Seal seal_of(std::string_view content, size_t page, uint64_t seed) {
    return checksum(content, seed + page);
}

// After a bad page every file is checked whole, so that the caller's next try gets a good one or
// none.
std::atomic<bool> has_met_damage;

bool is_trusted(const struct stat &status) {
    return (status.st_uid == 0 || status.st_uid == geteuid()) &&
           (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::string environment(const char *name) {
    const char *value = secure_getenv(name);
    return value ? value : "";
}

// KSYMRES_CACHE_DIR, else /var/cache/ksymres for root, else the XDG folder. Empty if there is none.
std::string cache_directory() {
    if (std::string chosen = environment("KSYMRES_CACHE_DIR"); !chosen.empty())
        return chosen;
    // Under sudo, HOME may be someone else's.
    if (geteuid() == 0)
        return "/var/cache/ksymres";
    if (const std::string xdg = environment("XDG_CACHE_HOME"); xdg.starts_with('/'))
        return xdg + "/ksymres";
    const std::string home = environment("HOME");
    return home.empty() ? "" : home + "/.cache/ksymres";
}

void make_directories(const std::string &path) {
    for (size_t end = 0; end != std::string::npos;) {
        end = path.find('/', end + 1);
        mkdir(path.substr(0, end).c_str(), 0700);
    }
}

// KSYMRES_CACHE_DIR may name a folder that holds other files too.
bool is_cache_name(std::string_view name) {
    constexpr size_t shortest_build_id = 16;
    const size_t dot = name.find_first_not_of("0123456789abcdef");
    const size_t version = name.find_last_not_of("0123456789") + 1;
    if (dot == name.npos || dot < shortest_build_id || version == name.size() || version < dot)
        return false;
    const std::string_view kind = name.substr(dot, version - dot);
    return kind == ".symbols" || kind == ".lines" || kind == ".kernel";
}

// What replace_file() leaves if it is killed.
bool is_temporary_name(std::string_view name) {
    constexpr size_t suffix = std::string_view(".XXXXXX").size();
    return name.size() > suffix && name[name.size() - suffix] == '.' &&
           is_cache_name(name.substr(0, name.size() - suffix));
}

// Each kernel update would otherwise leave megabytes behind for good.
void remove_unused(const std::string &directory) {
    constexpr time_t longest_write = time_t{10} * 60, longest_rest = time_t{90} * 24 * 60 * 60;
    for (const FolderEntry &entry : list_folder(directory)) {
        const bool is_temporary = is_temporary_name(entry.name);
        const std::string path = directory + '/' + entry.name;
        struct stat status {};
        if ((is_temporary || is_cache_name(entry.name)) && lstat(path.c_str(), &status) == 0 &&
            S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
            (is_temporary
                 ? status.st_mtime + longest_write
                 : std::max(status.st_atime, status.st_mtime) + longest_rest) < time(nullptr))
            unlink(path.c_str());
    }
}

std::optional<PagedBytes> open_sealed(const std::string &name, bool reads_all) {
    const std::string directory = cache_directory();
    if (directory.empty())
        return std::nullopt;
    const std::string path = directory + '/' + name;
    Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    struct stat status {};
    if (!fd || fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode) || !is_trusted(status))
        return std::nullopt;

    try {
        const auto file = std::make_shared<FileReader>(std::move(fd), path);
        const uint64_t pages =
            (file->size() + page_bytes + sizeof(Seal) - 1) / (page_bytes + sizeof(Seal));
        if (file->size() <= pages * sizeof(Seal))
            return std::nullopt;
        const uint64_t size = file->size() - pages * sizeof(Seal);
        const auto check = [seals = file->read(size, pages * sizeof(Seal)), path,
                            seed = checksum(name, size)](size_t page, std::string_view content) {
            Seal seal = 0;
            std::memcpy(&seal, &seals.view[page * sizeof seal], sizeof seal);
            if (seal == seal_of(content, page, seed))
                return;
            has_met_damage = true;
            unlink(path.c_str());
            throw FileChanged(path);
        };
        PagedBytes content(file, 0, size, check);
        // A small file is not worth a descriptor, and a host has hundreds of modules.
        constexpr size_t small_file = 256 << 10;
        if (reads_all || size <= small_file || has_met_damage)
            content.load_all();
        return content;
    } catch (const Error &) {
        return std::nullopt;
    }
}

} // namespace

std::optional<Bytes> load_cached(const std::string &name) {
    const std::optional<PagedBytes> content = open_sealed(name, true);
    return content ? std::optional(content->copy(0, content->size())) : std::nullopt;
}

std::optional<PagedBytes> open_cached(const std::string &name) {
    return open_sealed(name, false);
}

bool store_cached(const std::string &name, std::string content) {
    const std::string directory = cache_directory();
    if (directory.empty())
        return false;
    std::vector<Seal> seals((content.size() + page_bytes - 1) / page_bytes);
    const uint64_t seed = checksum(name, content.size());
    for (size_t page = 0; page < seals.size(); ++page)
        seals[page] =
            seal_of(std::string_view(content).substr(page * page_bytes, page_bytes), page, seed);
    content.append(reinterpret_cast<const char *>(seals.data()), seals.size() * sizeof(Seal));
    make_directories(directory);
    static std::atomic_flag has_swept;
    if (!has_swept.test_and_set())
        remove_unused(directory);
    try {
        replace_file(directory + '/' + name, content, 0600, Durability::disposable);
        return true;
    } catch (const Error &) {
        return false;
    }
}

} // namespace ksr
