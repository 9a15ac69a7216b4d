// SPDX-License-Identifier: MIT
#include "served/run_folder.hpp"

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/folder.hpp"

#include <cstdio>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

namespace ksr {
namespace {

constexpr const char *run_folder_path = "/run/ksymres";

[[noreturn]] void throw_cannot(const char *verb, int code = errno) {
    throw_errno(std::string("cannot ") + verb + ' ' + run_folder_path, code);
}

Fd open_run_folder() {
    return Fd(open(run_folder_path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

std::string unfinished_name(std::string_view name) {
    return std::string(name) + ".new";
}

void require_root() {
    if (geteuid() != 0)
        throw Error(EPERM, "the copies in " + std::string(run_folder_path) + " are for root alone");
}

void require_room(const Fd &folder) {
    constexpr size_t room = 64 << 20;
    if (!fits_size_limit(room))
        throw Error(EFBIG, "the size of files is limited (ulimit -f)");
    struct statvfs space {};
    if (fstatvfs(folder.get(), &space) != 0 || (space.f_flag & ST_RDONLY))
        throw Error(EROFS, std::string(run_folder_path) + " is read-only");
    // A ramfs has no size.
    if (space.f_blocks != 0 && space.f_bavail * space.f_frsize < room)
        throw Error(ENOSPC, "/run has less than " + describe_size(room) + " free");
}

} // namespace

RunFolder::RunFolder() {
    require_root();
    folder_ = open_run_folder();
    if (!folder_ && errno == ENOENT && (mkdir(run_folder_path, S_IRWXU) == 0 || errno == EEXIST))
        folder_ = open_run_folder();
    struct stat status {};
    if (const int code = errno; !folder_ || fstat(folder_.get(), &status) != 0)
        throw_cannot("use", code);
    if (status.st_uid != 0 || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0)
        throw Error(EPERM,
                    std::string(run_folder_path) + " is open to others than root; remove it");
}

void RunFolder::require_usable() {
    require_root();
    const Fd folder = open_run_folder();
    folder ? require_room(folder) : require_room(open_for_reading("/run"));
}

void RunFolder::remove_all_but(std::string_view kept) {
    if (const Fd folder = open_run_folder())
        for (const FolderEntry &entry : list_folder(run_folder_path))
            if (entry.name.substr(0, entry.name.find('.')) != kept)
                unlinkat(folder.get(), entry.name.c_str(), 0);
}

std::string RunFolder::path_of(std::string_view name) {
    return std::string(run_folder_path).append("/").append(name);
}

void RunFolder::begin_writing() const {
    require_room(folder_);
    if (flock(folder_.get(), LOCK_EX | LOCK_NB) != 0)
        throw Error(EBUSY, "another process was writing a copy");
}

// A checksum follows the content.
std::optional<std::string> RunFolder::load(std::string_view name) const {
    std::optional<std::string> content = try_read_file(path_of(name));
    uint64_t sum = 0;
    if (!content || content->size() < sizeof sum)
        return std::nullopt;
    content->copy(reinterpret_cast<char *>(&sum), sizeof sum, content->size() - sizeof sum);
    content->resize(content->size() - sizeof sum);
    return checksum(*content) == sum ? content : std::nullopt;
}

void RunFolder::store(std::string_view name, std::string_view content) const {
    const uint64_t sum = checksum(content);
    const Fd file = create_unfinished(name);
    if (!write_all(file, content) ||
        !write_all(file, {reinterpret_cast<const char *>(&sum), sizeof sum}))
        throw_cannot("write in");
    publish(name);
}

Fd RunFolder::create_unfinished(std::string_view name) const {
    remove_unfinished(name);
    Fd file(openat(folder_.get(), unfinished_name(name).c_str(),
                   O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR));
    if (const int code = errno; !file)
        throw_cannot("write in", code);
    return file;
}

void RunFolder::publish(std::string_view name) const {
    if (renameat(folder_.get(), unfinished_name(name).c_str(), folder_.get(),
                 std::string(name).c_str()) != 0)
        throw_cannot("write in");
}

void RunFolder::remove_unfinished(std::string_view name) const noexcept {
    unlinkat(folder_.get(), unfinished_name(name).c_str(), 0);
}

} // namespace ksr
