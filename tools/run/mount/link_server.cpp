// SPDX-License-Identifier: MIT
#include "run/mount/link_server.hpp"

#include "base/file.hpp"
#include "base/folder.hpp"
#include "base/number.hpp"
#include "run/shared/stats.hpp"

#include <array>
#include <csignal>
#include <cstring>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

namespace ksr::tool {
namespace {

// A server that takes longer over one request has hung. SIGALRM then ends it.
constexpr unsigned longest_request = 30; // seconds

// Whoever reads the tool's output must see the end of it, and a folder must stay free to unmount.
void release_inherited_files(const Fd &device, const Fd &tool) {
    for (const FolderEntry &entry : list_folder("/proc/self/fd"))
        if (const auto number = static_cast<int>(parse_number(entry.name).value_or(0));
            number != device.get() && number != tool.get())
            close(number);
    if (chdir("/") != 0)
        _exit(1);
}

// With the tool's command line, `pkill -f TOOL` and `pgrep -f TOOL` would find us too.
void set_title(const char *title) {
    static const size_t room = try_read_file("/proc/self/cmdline").value_or("").size();
    if (room != 0) {
        std::memset(program_invocation_name, 0, room);
        std::string_view(title).copy(program_invocation_name, room - 1);
    }
    prctl(PR_SET_NAME, title);
}

sigset_t block_signals(std::initializer_list<int> numbers) {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : numbers)
        sigaddset(&signals, number);
    pthread_sigmask(SIG_SETMASK, &signals, nullptr);
    return signals;
}

// A child does it, since a process in the tool's namespace would keep that alive.
void unmount_links(const std::vector<CoveredFile> &files, const Fd &tool) {
    const pid_t child = fork();
    if (child != 0) {
        waitpid(child, nullptr, 0);
        return;
    }
    const Fd space(openat(tool.get(), "ns/mnt", O_RDONLY));
    const Fd root(openat(tool.get(), "root", O_PATH));
    if (setns(space.get(), CLONE_NEWNS) == 0 && fchdir(root.get()) == 0 && chroot(".") == 0)
        for (const CoveredFile &file : files)
            if (struct statx status{};
                statx(AT_FDCWD, file.path.c_str(), AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC,
                      STATX_TYPE, &status) == 0 &&
                S_ISLNK(status.stx_mode))
                umount2(file.path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
    _exit(0);
}

// Namespaces that the tool has made may still have the links, so answering goes on.
[[noreturn]] void give_up(LinkSession &session, const Fd &tool) {
    session.stop_serving();
    unmount_links(session.files(), tool);
    session.answer_again();
    while (session.answer_request()) {
    }
    _exit(0);
}

[[noreturn]] void serve(LinkSession &session, const Fd &tool, pid_t watchdog) {
    set_title("ksymres-files");
    const sigset_t signals = block_signals({SIGTERM, SIGINT, SIGHUP});
    std::signal(SIGALRM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    const Fd ending(signalfd(-1, &signals, SFD_CLOEXEC));
    // The kernel takes a request back if its sender is killed, so a read must not wait.
    const int flags = fcntl(session.descriptor(), F_GETFL);
    fcntl(session.descriptor(), F_SETFL, flags | O_NONBLOCK);
    for (std::array<pollfd, 2> events{{{session.descriptor(), POLLIN}, {ending.get(), POLLIN}}};
         getppid() == watchdog && events[1].revents == 0;) {
        poll(events.data(), events.size(), -1);
        alarm(longest_request);
        if (!session.answer_request())
            _exit(0);
        alarm(0);
    }
    fcntl(session.descriptor(), F_SETFL, flags);
    give_up(session, tool);
}

[[noreturn]] void watch(LinkSession &session, const Fd &tool, pid_t server) {
    int status = 0;
    while (waitpid(server, &status, WUNTRACED) < 0 && errno == EINTR) {
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        _exit(0);
    if (WIFSTOPPED(status)) {
        kill(server, SIGKILL);
        waitpid(server, nullptr, 0);
    }
    fcntl(session.descriptor(), F_SETFL, fcntl(session.descriptor(), F_GETFL) & ~O_NONBLOCK);
    give_up(session, tool);
}

} // namespace

void run_link_server(Fd device, const std::vector<CoveredFile> &files, Fd tool) try {
    release_inherited_files(device, tool);
    preload::stats();
    // Not named after us, so that `pkill -9 ksymres` leaves one process to clean up.
    set_title("mount-watchdog");
    // These are for the server, which ends in good order.
    block_signals({SIGTERM, SIGINT, SIGHUP});
    std::signal(SIGCHLD, SIG_DFL);

    LinkSession session(std::move(device), files);
    // The first request opens the session, which both processes need.
    if (!session.answer_request())
        _exit(0);
    const pid_t watchdog = getpid();
    const pid_t server = fork();
    if (server == 0)
        serve(session, tool, watchdog);
    if (server > 0)
        watch(session, tool, server);
    give_up(session, tool);
} catch (const std::exception &) {
    _exit(1);
}

} // namespace ksr::tool
