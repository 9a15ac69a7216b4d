// SPDX-License-Identifier: MIT
#include "base/output_file.hpp"

#include "base/error.hpp"
#include "base/path.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>

namespace ksr {
namespace {

bool is_same_file(const struct stat &a, const struct stat &b) {
    return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool is_elf_file_below(const std::string &path, const struct stat &folder) {
    std::array<char, 4> magic{};
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (read(file.get(), magic.data(), magic.size()) < 0 ||
        magic != std::array{'\x7f', 'E', 'L', 'F'})
        return false;
    for (std::string parent = real_path(path); !parent.empty();) {
        parent.resize(parent.rfind('/'));
        if (struct stat status{};
            stat((parent + '/').c_str(), &status) == 0 && is_same_file(status, folder))
            return true;
    }
    return false;
}

void refuse_inputs(const std::string &path, const struct stat &output,
                   const std::vector<std::string> &inputs) {
    for (const std::string &input : inputs) {
        struct stat status {};
        if ((input == "-" ? fstat(STDIN_FILENO, &status) : stat(input.c_str(), &status)) == 0 &&
            (is_same_file(status, output) ||
             (S_ISDIR(status.st_mode) && is_elf_file_below(path, status))))
            throw StreamError(EINVAL, "writing " + path + " would overwrite the input " +
                                          (input == "-" ? "on standard input" : input) +
                                          "; choose another name");
    }
}

std::string temporary_name_beside(const std::string &path) {
    uint64_t number = getpid();
    (void)!getrandom(&number, sizeof number, GRND_NONBLOCK);
    return folder_of(path) + ".ksymres." + std::to_string(number);
}

bool link_descriptor(const Fd &file, const std::string &path) {
    return linkat(AT_FDCWD, ("/proc/self/fd/" + std::to_string(file.get())).c_str(), AT_FDCWD,
                  path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

} // namespace

OutputFile::OutputFile(std::string path, Access access, const std::vector<std::string> &inputs)
    : path_(std::move(path)), access_(access) {
    const bool is_private = access == Access::owner_only;
    const mode_t mode = is_private ? 0600 : 0666;
    struct stat name {};
    if (lstat(path_.c_str(), &name) != 0) {
        check(errno == ENOENT && !path_.empty() && open_replacement(mode));
        return;
    }

    struct stat file {};
    const bool exists = stat(path_.c_str(), &file) == 0;
    if (exists && (S_ISREG(file.st_mode) || S_ISBLK(file.st_mode)))
        refuse_inputs(path_, file, inputs);
    // Opening /dev/stdout anew would fail for a socket, and would undo the shell's `>>`.
    struct stat standard_output {};
    keeps_content_ = exists && S_ISLNK(name.st_mode) &&
                     fstat(STDOUT_FILENO, &standard_output) == 0 &&
                     is_same_file(file, standard_output);
    target_ =
        Fd(keeps_content_ ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                          : open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, mode));
    check(bool(target_));
    if (!exists || S_ISREG(file.st_mode))
        lock(target_);

    // A rename would cut off the file's other names, and would change its owner. But the owner of
    // someone else's file must not get to read what is private.
    const bool is_ours = name.st_uid == geteuid();
    if (S_ISREG(name.st_mode) && (is_ours ? name.st_nlink == 1 : is_private) &&
        open_replacement(mode) && !is_private) {
        (void)!fchown(replacement_.get(), -1, name.st_gid);
        fchmod(replacement_.get(), name.st_mode & 0777);
    }
    if (struct stat opened{}; is_private && !replacement_ && !keeps_content_ &&
                              fstat(target_.get(), &opened) == 0 && S_ISREG(opened.st_mode) &&
                              opened.st_uid != geteuid())
        throw StreamError(EPERM, "cannot write " + path_ +
                                     ": it belongs to another user, who could read the kernel's "
                                     "addresses in it; choose another name");
}

OutputFile::~OutputFile() {
    if (!temporary_name_.empty())
        unlink(temporary_name_.c_str());
    // The shell shares this open file, and would otherwise keep the lock.
    if (keeps_content_)
        flock(target_.get(), LOCK_UN);
}

void OutputFile::check(bool succeeded) const {
    if (const int code = errno; !succeeded)
        throw StreamError(code, "cannot write " + path_ + ": " + error_text(code));
}

void OutputFile::lock(const Fd &file) const {
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        throw StreamError(EBUSY, "cannot write " + path_ + ": another process is writing it");
}

// Where it can, it makes a file with no name, of which a kill leaves nothing.
bool OutputFile::open_replacement(mode_t mode) {
    if (access("/proc/self/fd", X_OK) == 0)
        replacement_ =
            Fd(open((folder_of(path_) + '.').c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
    if (!replacement_) {
        const std::string name = temporary_name_beside(path_);
        replacement_ = Fd(open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode));
        if (!replacement_)
            return false;
        temporary_name_ = name;
    }
    lock(replacement_);
    return true;
}

int OutputFile::start() {
    const int fd = (replacement_ ? replacement_ : target_).get();
    if (struct stat status{}; fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        if (access_ == Access::owner_only)
            fchmod(fd, 0600);
        check(keeps_content_ || ftruncate(fd, 0) == 0);
    }
    return fd;
}

void OutputFile::commit() {
    if (!replacement_)
        return;
    if (!target_) {
        if (temporary_name_.empty() && link_descriptor(replacement_, path_))
            return;
        // Another writer may have made the file since this one began.
        if ((target_ = Fd(open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK))))
            lock(target_);
    }
    if (temporary_name_.empty()) {
        const std::string name = temporary_name_beside(path_);
        check(link_descriptor(replacement_, name));
        temporary_name_ = name;
    }
    if (rename(temporary_name_.c_str(), path_.c_str()) != 0) {
        // A file that is mounted into a container can only be written in place.
        check(errno == EBUSY && target_);
        const std::string content = read_file(temporary_name_, SIZE_MAX - 1);
        unlink(temporary_name_.c_str());
        replacement_ = Fd();
        start();
        check(write_all(target_, content));
    }
    temporary_name_.clear();
}

void OutputFile::replace(std::string_view content, Durability durability) {
    errno = EFBIG;
    check(fits_size_limit(content.size()));
    start();
    append(content);
    if (durability == Durability::durable)
        sync();
    commit();
}

void OutputFile::append(std::string_view content) {
    errno = EFBIG;
    check(fits_size_limit(size_ += content.size()) &&
          write_all(replacement_ ? replacement_ : target_, content));
}

void OutputFile::sync() {
    check(fsync((replacement_ ? replacement_ : target_).get()) == 0 || errno == EINVAL);
}

} // namespace ksr
