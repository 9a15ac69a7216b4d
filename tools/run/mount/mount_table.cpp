// SPDX-License-Identifier: MIT
#include "run/mount/mount_table.hpp"

#include "base/file.hpp"
#include "base/words.hpp"

#include <algorithm>

namespace ksr::tool {
namespace {

bool has_server(std::string_view type) {
    return std::ranges::any_of(std::array{"autofs", "fuse", "nfs", "cifs", "smb", "ceph", "9p"},
                               [&](const char *start) { return type.starts_with(start); });
}

bool is_at_or_under(std::string_view path, std::string_view folder) {
    return words::skip(path, folder) && (path.empty() || path.starts_with('/'));
}

} // namespace

// See proc_pid_mountinfo(5).
std::vector<Mount> read_local_mounts() {
    const std::string table = read_file("/proc/self/mountinfo", size_t{64} << 20);
    std::vector<Mount> mounts;
    std::vector<std::string> remote;
    for (std::string_view rest = table; !rest.empty();) {
        std::string_view line = take_until(rest, '\n');
        for (int field = 0; field < 3; ++field)
            take_until(line, ' ');
        Mount mount{.is_whole = take_until(line, ' ') == "/", .is_isolated = true};
        mount.path = take_until(line, ' ');
        const bool is_writable = take_until(line, ' ').starts_with("rw");
        for (std::string_view tag; !line.empty() && (tag = take_until(line, ' ')) != "-";)
            mount.is_isolated &= !tag.starts_with("shared:") && tag != "unbindable";
        mount.type = take_until(line, ' ');
        mount.is_other_disk =
            mount.is_whole && is_writable && line.starts_with("/dev/") && mount.path != "/";

        std::erase_if(mounts, [&](const Mount &earlier) { return earlier.path == mount.path; });
        if (has_server(mount.type) && mount.path != "/")
            remote.push_back(mount.path);
        else if (!words::contains(mount.path, "\\")) // an escaped blank
            mounts.push_back(std::move(mount));
    }
    std::erase_if(mounts, [&](const Mount &mount) {
        return std::ranges::any_of(
            remote, [&](const std::string &folder) { return is_at_or_under(mount.path, folder); });
    });
    return mounts;
}

} // namespace ksr::tool
