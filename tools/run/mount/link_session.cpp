// SPDX-License-Identifier: MIT
#include "run/mount/link_session.hpp"

#include "base/number.hpp"
#include "base/shared_library.hpp"
#include "run/mount/opener.hpp"
#include "run/shared/copies.hpp"

#include <array>
#include <csignal>
#include <sys/mman.h>
#include <sys/syscall.h>

#define FUSE_USE_VERSION 35
#include <fuse3/fuse_lowlevel.h>

namespace ksr::tool {
namespace {

struct Fuse : SharedLibrary {
    Fuse() : SharedLibrary(soname(), "libfuse3") {}

    // Version 3.17 changed the name, and kept these functions as they were.
    static const char *soname() {
        return can_load("libfuse3.so.3") ? "libfuse3.so.3" : "libfuse3.so.4";
    }

    // Newer headers make a macro of this name.
    using NewSession = fuse_session *(fuse_args *, const fuse_lowlevel_ops *, size_t, void *);
    NewSession *new_session = reinterpret_cast<NewSession *>(find("fuse_session_new"));
    KSYMRES_IMPORT(fuse_session_mount);
    KSYMRES_IMPORT(fuse_session_process_buf);
    KSYMRES_IMPORT(fuse_req_userdata);
    KSYMRES_IMPORT(fuse_req_ctx);
    KSYMRES_IMPORT(fuse_reply_entry);
    KSYMRES_IMPORT(fuse_reply_attr);
    KSYMRES_IMPORT(fuse_reply_readlink);
    KSYMRES_IMPORT(fuse_reply_err);
};

constexpr size_t request_size = 64 << 10;
constexpr fuse_ino_t first_link = FUSE_ROOT_ID + 1;
constexpr double attributes_last = 1e9; // seconds

LinkSession &session_of(fuse_req_t request) {
    return *static_cast<LinkSession *>(loaded<Fuse>().fuse_req_userdata(request));
}

struct stat attributes_of(fuse_ino_t inode) {
    struct stat status {};
    status.st_ino = inode;
    status.st_mode = inode == FUSE_ROOT_ID ? S_IFDIR | S_IRWXU : S_IFLNK | 0777;
    status.st_nlink = 1;
    return status;
}

// Above all, the kernel must not cache where a link leads.
void on_init(void *, fuse_conn_info *connection) {
    connection->want = 0;
    connection->max_write = 4096;
}

void on_lookup(fuse_req_t request, fuse_ino_t, const char *name) {
    const std::optional<uint64_t> index = parse_number(name);
    if (!index || *index >= session_of(request).files().size()) {
        loaded<Fuse>().fuse_reply_err(request, ENOENT);
        return;
    }
    const fuse_entry_param entry{.ino = first_link + *index,
                                 .attr = attributes_of(first_link + *index),
                                 .attr_timeout = attributes_last,
                                 .entry_timeout = attributes_last};
    loaded<Fuse>().fuse_reply_entry(request, &entry);
}

void on_getattr(fuse_req_t request, fuse_ino_t inode, fuse_file_info *) {
    const struct stat status = attributes_of(inode);
    loaded<Fuse>().fuse_reply_attr(request, &status, attributes_last);
}

void on_readlink(fuse_req_t request, fuse_ino_t inode) {
    LinkSession &session = session_of(request);
    const CoveredFile &covered = session.files().at(inode - first_link);
    // A relative link also works where /proc has been bound elsewhere.
    const std::string target =
        (covered.file == ServedFile::kallsyms ? "" : "/proc/") +
        session.target_of(covered, loaded<Fuse>().fuse_req_ctx(request)->pid);
    loaded<Fuse>().fuse_reply_readlink(request, target.c_str());
}

} // namespace

void load_fuse_library() {
    loaded<Fuse>();
}

LinkSession::LinkSession(Fd device, std::vector<CoveredFile> files)
    : device_(std::move(device)), files_(std::move(files)) {
    void *memory =
        mmap(nullptr, request_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    std::string name = "ksymres";
    std::array<char *, 2> words{name.data(), nullptr};
    fuse_args arguments{.argc = 1, .argv = words.data()};
    const fuse_lowlevel_ops operations{
        .init = on_init, .lookup = on_lookup, .getattr = on_getattr, .readlink = on_readlink};
    const Fuse &fuse = loaded<Fuse>();
    session_ = fuse.new_session(&arguments, &operations, sizeof operations, this);
    if (memory == MAP_FAILED || !session_ ||
        fuse.fuse_session_mount(session_, ("/dev/fd/" + std::to_string(descriptor())).c_str()) != 0)
        throw Error(EIO, "libfuse cannot start a session");
    request_ = static_cast<char *>(memory);
}

bool LinkSession::answer_request() {
    if (read(descriptor(), request_, request_size) < 0)
        return errno == EINTR || errno == EAGAIN || errno == ENOENT;
    answer_again();
    return true;
}

// A request starts with its length. The kernel ignores a second answer to one.
void LinkSession::answer_again() {
    uint32_t length = 0;
    std::memcpy(&length, request_, sizeof length);
    if (length == 0)
        return;
    const fuse_buf request{.size = length, .mem = request_};
    loaded<Fuse>().fuse_session_process_buf(session_, &request);
    std::memset(request_, 0, sizeof length);
}

// Relative to /proc.
std::string LinkSession::target_of(const CoveredFile &covered, pid_t opener) {
    const auto now = std::chrono::steady_clock::now();
    std::erase_if(copies_, [&](const auto &held) {
        return held.first == opener || now - held.second.since > std::chrono::minutes(1) ||
               kill(held.first, 0) != 0;
    });
    if (!is_opening(opener))
        return covered.real_path;
    const auto decline = [&](const char *reason) {
        preload::count_declined(preload::opens_of(covered.file), reason);
        return covered.real_path;
    };
    if (!is_serving_)
        return decline("the server of the mounted files was stopped");
    if (!has_our_rights(opener))
        return decline("the opener has other rights than the launcher");
    // The hooks may be preloaded into this process too, and would answer open() with a copy.
    const Fd real(static_cast<int>(
        syscall(SYS_openat, AT_FDCWD, covered.path.c_str(), O_RDONLY | O_CLOEXEC)));
    if (!real || !preload::is_kernel_file(covered.file, real.get()))
        return decline("the real file cannot be opened");
    Fd copy = preload::try_open_copy(covered.file, real.get());
    if (!copy)
        return covered.real_path;
    const int number = copy.get();
    copies_[opener] = {std::move(copy), std::chrono::steady_clock::now()};
    return std::to_string(getpid()) + "/fd/" + std::to_string(number);
}

} // namespace ksr::tool
