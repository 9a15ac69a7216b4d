// SPDX-License-Identifier: MIT
#include "run/launcher/supervise.hpp"

#include "base/failure.hpp"

#include <cerrno>
#include <csignal>
#include <cstring>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ksr::tool {
namespace {

// Those that stop a job keep their effect, so that the shell sees the job stop.
sigset_t signals_to_catch() {
    sigset_t signals;
    sigfillset(&signals);
    for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU})
        sigdelset(&signals, number);
    return signals;
}

int wait_and_relay(pid_t child, const sigset_t &signals) {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t signal{};
        // What the kernel sends, such as Ctrl-C, goes to the whole group and has reached the child.
        if (sigwaitinfo(&signals, &signal) > 0 && signal.si_code <= SI_USER &&
            signal.si_pid != child)
            kill(child, signal.si_signo);
    }
    return status;
}

[[noreturn]] void die_of(int number) {
    // A core dump of ours could replace the child's.
    prctl(PR_SET_DUMPABLE, 0);
    std::signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
    raise(number);
    _exit(128 + number);
}

} // namespace

void supervise(const std::function<int()> &start, const std::function<void()> &finish) {
    const sigset_t signals = signals_to_catch();
    sigset_t inherited_mask;
    pthread_sigmask(SIG_BLOCK, &signals, &inherited_mask);
    // While SIGCHLD is ignored, a child leaves no status.
    const auto inherited_action = std::signal(SIGCHLD, SIG_DFL);

    const pid_t child = fork();
    if (child < 0)
        throw Failure(exit_no_source, "cannot fork: " + error_text(errno));
    if (child == 0) {
        // The one signal that cannot be passed on.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        std::signal(SIGCHLD, inherited_action);
        pthread_sigmask(SIG_SETMASK, &inherited_mask, nullptr);
        _exit(start());
    }

    // Whoever is at the other end of a pipe must notice when the child closes it.
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    const int status = wait_and_relay(child, signals);
    finish();
    if (WIFSIGNALED(status))
        die_of(WTERMSIG(status));
    _exit(WEXITSTATUS(status));
}

} // namespace ksr::tool
