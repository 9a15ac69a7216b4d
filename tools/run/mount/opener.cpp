// SPDX-License-Identifier: MIT
#include "run/mount/opener.hpp"

#include "base/file.hpp"
#include "base/number.hpp"
#include "base/words.hpp"

#include <algorithm>
#include <initializer_list>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace ksr::tool {
namespace {

// Listing these, and not the ways to open, also suits a 32-bit tool, whose numbers differ.
constexpr std::initializer_list<uint64_t> calls_that_only_ask{
    SYS_readlinkat, SYS_faccessat, SYS_faccessat2, SYS_statx, SYS_statfs, SYS_mount, SYS_open_tree,
#ifdef SYS_newfstatat
    SYS_newfstatat,
#endif
#ifdef SYS_readlink
    SYS_readlink,   SYS_access,    SYS_stat,
#endif
};

std::string proc_folder_of(pid_t thread) {
    return "/proc/" + std::to_string(thread);
}

// Empty if they cannot be read.
std::string credentials(const std::string &folder) {
    const std::string status = try_read_file(folder + "/status").value_or("");
    struct stat user_namespace {};
    if (status.empty() || stat((folder + "/ns/user").c_str(), &user_namespace) != 0)
        return "";
    std::string found = std::to_string(user_namespace.st_ino);
    for (std::string_view rest = status; !rest.empty();)
        if (const std::string_view line = take_until(rest, '\n');
            line.starts_with("Uid:") || line.starts_with("Gid:") || line.starts_with("CapEff:"))
            found += line;
    return found + try_read_file(folder + "/attr/current").value_or("");
}

} // namespace

bool is_opening(pid_t thread) {
    // The kernel tells the call only once the thread has gone to sleep.
    constexpr int attempts = 100;
    for (int attempt = 0; attempt < attempts; ++attempt) {
        const std::string call = try_read_file(proc_folder_of(thread) + "/syscall").value_or("");
        if (std::string_view text = call; !text.starts_with("running")) {
            const std::optional<uint64_t> number = take_number(text);
            return !number || std::ranges::count(calls_that_only_ask, *number) == 0;
        }
        usleep(100);
    }
    return true;
}

bool has_our_rights(pid_t thread) {
    static const std::string ours = credentials("/proc/self");
    return !ours.empty() && credentials(proc_folder_of(thread)) == ours;
}

} // namespace ksr::tool
