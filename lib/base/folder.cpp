// SPDX-License-Identifier: MIT
#include "base/folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <memory>
#include <sys/stat.h>

namespace ksr {
namespace {

bool is_folder(DIR *folder, const dirent &entry) {
    if (entry.d_type != DT_UNKNOWN)
        return entry.d_type == DT_DIR;
    struct stat status {};
    return fstatat(dirfd(folder), entry.d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

template <class Visit>
void walk(const std::string &folder, const Visit &visit, unsigned levels_left) {
    for (const FolderEntry &entry : list_folder(folder)) {
        if (entry.name.starts_with('.'))
            continue;
        if (!entry.is_folder)
            visit(folder, entry.name);
        else if (levels_left != 0)
            walk(folder + '/' + entry.name, visit, levels_left - 1);
    }
}

} // namespace

std::vector<FolderEntry> list_folder(const std::string &folder) {
    std::vector<FolderEntry> entries;
    const std::unique_ptr<DIR, int (*)(DIR *)> stream(opendir(folder.c_str()), closedir);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream
    while (const dirent *entry = stream ? readdir(stream.get()) : nullptr)
        if (const std::string_view name = entry->d_name; name != "." && name != "..")
            entries.push_back({std::string(name), is_folder(stream.get(), *entry), entry->d_ino});
    return entries;
}

void walk_folder(const std::string &folder,
                 const std::function<void(const std::string &, const std::string &)> &visit) {
    constexpr unsigned deepest = 24;
    walk(folder, visit, deepest);
}

} // namespace ksr
