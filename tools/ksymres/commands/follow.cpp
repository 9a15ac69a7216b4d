// SPDX-License-Identifier: MIT
#include "ksymres/commands/follow.hpp"

#include "base/failure.hpp"
#include "base/file.hpp"
#include "source/moment.hpp"

#include "source/history.hpp"
#include <array>
#include <csignal>
#include <poll.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ksr::tool {
namespace {

// Turns the signals that end a recording into a descriptor.
Fd catch_signals(sigset_t &blocked_before) {
    sigset_t caught;
    sigemptyset(&caught);
    sigaddset(&caught, SIGCHLD);
    std::signal(SIGCHLD, SIG_DFL);
    for (const int each : {SIGINT, SIGTERM, SIGHUP})
        // Under nohup, SIGHUP stays ignored.
        if (struct sigaction action{}; sigaction(each, nullptr, &action) == 0 &&
                                       (each != SIGHUP || action.sa_handler != SIG_IGN))
            sigaddset(&caught, each);
    pthread_sigmask(SIG_BLOCK, &caught, &blocked_before);
    Fd signals(signalfd(-1, &caught, SFD_CLOEXEC));
    if (!signals)
        throw_errno("cannot wait for signals");
    return signals;
}

pid_t start(std::vector<std::string> &command, const sigset_t &blocked) {
    std::vector<char *> arguments(command.size() + 1);
    for (size_t i = 0; i < command.size(); ++i)
        arguments[i] = command[i].data();
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    const int code =
        posix_spawnp(&child, arguments[0], nullptr, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    if (code != 0)
        throw Failure(exit_bad_input, "cannot run " + command[0] + ": " + error_text(code));
    return child;
}

// The status to exit with, if this signal ends the recording.
std::optional<int> take_signal(const Fd &signals, pid_t child) {
    signalfd_siginfo signal{};
    read_some(signals, reinterpret_cast<char *>(&signal), sizeof signal, "a signal");
    if (signal.ssi_signo != SIGCHLD) {
        if (child == 0)
            return exit_ok;
        // The terminal has sent its own to the command too.
        if (signal.ssi_code != SI_KERNEL)
            kill(child, static_cast<int>(signal.ssi_signo));
    }
    int status = 0;
    if (child == 0 || waitpid(child, &status, WNOHANG) != child)
        return std::nullopt;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

} // namespace

int follow_kernel(const Symbolizer &resolver, const std::string &path,
                  std::vector<std::string> command) {
    // A script may signal as soon as the file exists, but Ctrl-C until then must start no command.
    sigset_t blocked;
    Fd signals = command.empty() ? catch_signals(blocked) : Fd();
    // Only the file needs the past.
    History history(resolver, {.path = path.c_str(),
                               .memory_limit = 1,
                               .inputs = {command.empty() ? "" : command.front()}});
    if (!signals)
        signals = catch_signals(blocked);
    // A new file is there for the command to see. An older one stays until the command has started.
    struct stat older {};
    const bool replaces = lstat(path.c_str(), &older) == 0;
    if (!replaces)
        history.start_writing();
    pid_t child = 0;
    try {
        child = command.empty() ? 0 : start(command, blocked);
    } catch (const Failure &) {
        if (!replaces)
            unlink(path.c_str());
        throw;
    }
    if (child == 0 && isatty(STDERR_FILENO))
        warn("following since " + to_seconds(history.first()) + "; stop with Ctrl-C");

    std::array<pollfd, 2> due{{{signals.get(), POLLIN}, {history.fd(), POLLIN}}};
    const auto record = [&](void (History::*step)()) {
        try {
            if (due[1].fd >= 0)
                (history.*step)();
        } catch (const Error &error) {
            if (child == 0)
                throw;
            // The command is the user's work, and goes on.
            warn(error.what());
            due[1].fd = -1;
        }
    };
    if (replaces)
        record(&History::start_writing);
    std::optional<int> status;
    while (!status) {
        if (poll(due.data(), due.size(), -1) > 0 && due[0].revents != 0)
            status = take_signal(signals, child);
        record(&History::update);
    }
    if (due[1].fd >= 0)
        history.finish();
    return due[1].fd < 0 && *status == exit_ok ? exit_bad_input : *status;
}

} // namespace ksr::tool
