// SPDX-License-Identifier: MIT
#include "run/mount/tool_namespace.hpp"

#include "base/error.hpp"
#include "base/fd.hpp"
#include "run/launcher/seccomp.hpp"
#include "run/mount/link_server.hpp"
#include "run/mount/mount_table.hpp"
#include "run/shared/copies.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

// Only glibc wraps the new mount calls, from 2.36. Before that, this must follow <sys/mount.h>.
#include <linux/mount.h>

namespace ksr::tool {
namespace {

// The real files must stay in reach of every opener, so they need a place that is no concern of
// the host's. The kernel has kept this folder empty since Linux 2.6.
constexpr std::string_view spare_folder = "/proc/tty/ldisc/";

void check(bool succeeded, const std::string &action) {
    if (const int code = errno; !succeeded)
        throw_errno("cannot " + action, code);
}

bool set_propagation(const std::string &path, unsigned long kind) {
    return mount(nullptr, path.c_str(), nullptr, kind, nullptr) == 0;
}

Fd clone_mount(const std::string &path, unsigned flags) {
    Fd tree(static_cast<int>(syscall(SYS_open_tree, AT_FDCWD, path.c_str(),
                                     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | flags)));
    check(static_cast<bool>(tree), "bind " + path);
    return tree;
}

void attach(const Fd &tree, const std::string &path) {
    check(syscall(SYS_move_mount, tree.get(), "", AT_FDCWD, path.c_str(),
                  MOVE_MOUNT_F_EMPTY_PATH) == 0,
          "mount over " + path);
}

std::string in_spare_folder(const std::string &name) {
    return std::string(spare_folder) + name;
}

struct Plan {
    std::vector<std::string> folders; // procfs and each tracefs, which hold the files
    std::vector<CoveredFile> files;
    std::vector<std::string> isolated_mounts;
};

Plan make_plan() {
    Plan plan;
    const std::vector<Mount> mounts = read_local_mounts();
    for (const Mount &mount : mounts) {
        const size_t earlier_files = plan.files.size();
        const auto cover = [&](ServedFile file) {
            const std::string name = '/' + std::string(name_of(file));
            const Fd real(open((mount.path + name).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
            if (preload::is_kernel_file(file, real.get()))
                plan.files.push_back({file, mount.path + name,
                                      in_spare_folder(std::to_string(plan.folders.size()) + name)
                                          .substr(std::strlen("/proc/"))});
        };
        if (mount.type == "proc" && mount.path == "/proc") {
            cover(ServedFile::kallsyms);
        } else if (mount.type == "tracefs" && mount.is_whole) {
            cover(ServedFile::functions);
            cover(ServedFile::function_addresses);
        }
        if (plan.files.size() != earlier_files)
            plan.folders.push_back(mount.path);
        else if (mount.is_isolated && mount.path != "/proc")
            plan.isolated_mounts.push_back(mount.path);
    }
    // The host's umount would not reach the tool's copy, and so would not flush the disk.
    if (const auto disk = std::ranges::find_if(mounts, &Mount::is_other_disk);
        disk != mounts.end() && std::ranges::count(plan.isolated_mounts, "/") != 0)
        throw Error(ENOTSUP,
                    "the host's mounts are not shared, so the tool would keep the disk at " +
                        disk->path + " busy; to share them, run: sudo mount --make-rshared /");
    return plan;
}

// Our mounts all lie under these few, so only they stop passing mounts on to the host.
// A whole copy of /proc also keeps the kernel willing to mount a new one in a user namespace.
void mount_real_folders(const Plan &plan) {
    check(set_propagation("/proc", MS_SLAVE), "detach /proc from the host's");
    std::vector<Fd> copies;
    for (const std::string &folder : plan.folders) {
        check(set_propagation(folder, MS_SLAVE), "detach " + folder + " from the host's");
        copies.push_back(clone_mount(folder, AT_RECURSIVE));
    }
    check(mount("ksymres", in_spare_folder("").c_str(), "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC,
                "mode=755,size=4k") == 0,
          "mount a tmpfs on " + in_spare_folder(""));
    for (size_t i = 0; i < copies.size(); ++i) {
        const std::string place = in_spare_folder(std::to_string(i));
        check(mkdir(place.c_str(), S_IRWXU) == 0, "make " + place);
        attach(copies[i], place);
    }
}

void mount_links_folder(const Fd &device) {
    const std::string options =
        "rootmode=40000,user_id=0,group_id=0,allow_other,fd=" + std::to_string(device.get());
    const std::string place = in_spare_folder("links");
    check(mkdir(place.c_str(), S_IRWXU) == 0 &&
              mount("ksymres", place.c_str(), "fuse.ksymres",
                    MS_RDONLY | MS_NOATIME | MS_NOSUID | MS_NODEV, options.c_str()) == 0,
          "mount a FUSE file system");
}

// The server ends with the last mount of its file system, so only the links stay mounted.
void mount_links(const Plan &plan) {
    const std::string folder = in_spare_folder("links");
    std::vector<Fd> links;
    for (size_t i = 0; i < plan.files.size(); ++i)
        links.push_back(clone_mount(folder + '/' + std::to_string(i), AT_SYMLINK_NOFOLLOW));
    umount2(folder.c_str(), MNT_DETACH);
    rmdir(folder.c_str());
    for (size_t i = 0; i < plan.files.size(); ++i)
        attach(links[i], plan.files[i].path);
}

// What the tool mounts must reach the host. On most hosts every mount is shared, so it does. One
// that is not is shared while it is copied, and then becomes a slave of its copy. When the tool's
// namespace ends, the kernel makes it what it was.
//
// This runs in a child that stays in the host's namespace, so it finishes even if we are killed.
[[noreturn]] void finish_in_host(const Plan &plan, Fd device, Fd launcher, const Fd &progress) {
    char mounted = 0;
    while (read(progress.get(), &mounted, 1) < 0 && errno == EINTR) {
    }
    for (const std::string &path : plan.isolated_mounts)
        set_propagation(path, MS_SLAVE);
    // A child of ours is no child of the tool's, which may wait for all that it has.
    if (mounted && fork() == 0) {
        setsid();
        run_link_server(std::move(device), plan.files, std::move(launcher));
    }
    _exit(0);
}

// No signal to the tool's process group or service may stop that child halfway.
pid_t fork_sheltered() {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t id = fork();
    if (id != 0)
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (id > 0)
        setpgid(id, id);
    return id;
}

// Tells that child to go on, and waits for it, however the scope ends.
class HostChild {
public:
    HostChild(pid_t id, Fd progress) : id_(id), progress_(std::move(progress)) {}
    HostChild(const HostChild &) = delete;
    HostChild &operator=(const HostChild &) = delete;
    ~HostChild() {
        progress_ = Fd();
        while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
        }
    }

    void start_server() const { check(write(progress_.get(), "y", 1) == 1, "start the server"); }

private:
    pid_t id_;
    Fd progress_;
};

} // namespace

void require_mount_support() {
    if (seccomp_kills(
            {SYS_fsopen, SYS_unshare, SYS_mount, SYS_open_tree, SYS_move_mount, SYS_umount2}))
        throw Error(EPERM, "a seccomp filter forbids mounting them");
    // This call mounts nothing, but takes the same right.
    if (geteuid() != 0 || !Fd(static_cast<int>(syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC))))
        throw Error(EPERM, "mounting them needs root, with CAP_SYS_ADMIN");
    check(access("/dev/fuse", R_OK | W_OK) == 0, "use /dev/fuse");
    check(access(in_spare_folder("").c_str(), F_OK) == 0, "use " + in_spare_folder(""));
    // The server looks openers up in /proc by their process IDs.
    std::array<char, 16> self{};
    if (readlink("/proc/self", self.data(), self.size() - 1) < 0 ||
        self.data() != std::to_string(getpid()))
        throw Error(ESRCH, "/proc belongs to another PID namespace");
    load_fuse_library();
}

void enter_tool_namespace() {
    // An outer `ksymres run` has done it.
    if (access(in_spare_folder("0").c_str(), F_OK) == 0)
        return;
    require_mount_support();
    const Plan plan = make_plan();
    if (plan.files.empty())
        throw Error(ENOENT, "the real files are masked");
    Fd device(open("/dev/fuse", O_RDWR | O_CLOEXEC));
    check(static_cast<bool>(device), "open /dev/fuse");
    Fd launcher(open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC));
    std::array<int, 2> ends{};
    check(pipe2(ends.data(), O_CLOEXEC) == 0, "make a pipe");
    const Fd listening(ends[0]);
    Fd telling(ends[1]);

    const pid_t id = fork_sheltered();
    check(id >= 0, "fork");
    if (id == 0) {
        telling = Fd();
        finish_in_host(plan, std::move(device), std::move(launcher), listening);
    }
    const HostChild child(id, std::move(telling));
    for (const std::string &path : plan.isolated_mounts)
        check(set_propagation(path, MS_SHARED), "share the mount at " + path);
    check(unshare(CLONE_NEWNS) == 0, "make a mount namespace");
    mount_real_folders(plan);
    mount_links_folder(device);
    // If the server dies now, requests must fail, and not wait for us.
    device = Fd();
    child.start_server();
    mount_links(plan);
}

} // namespace ksr::tool
