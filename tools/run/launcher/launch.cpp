// SPDX-License-Identifier: MIT
#include "run/launcher/launch.hpp"

#include "base/failure.hpp"
#include "run/launcher/installation.hpp"
#include "run/launcher/program_search.hpp"
#include "run/launcher/reach.hpp"
#include "run/launcher/seccomp.hpp"
#include "run/mount/tool_namespace.hpp"
#include "run/settings.hpp"

#include <cstdlib>
#include <sys/syscall.h>
#include <unistd.h>

namespace ksr::tool {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): the launcher has one thread
void add_hooks_to_preload(Messages messages) try {
    const std::string hooks = installed_file(preload::hooks_file);
    if (hooks.find_first_of(" :") != std::string::npos)
        throw Error(EINVAL, "LD_PRELOAD cannot hold the space or colon in " + hooks +
                                "; install ksymres under another path");
    const char *inherited = std::getenv("LD_PRELOAD");
    const std::string others = inherited ? inherited : "";
    if (others.find(hooks) == std::string::npos)
        setenv("LD_PRELOAD", (others.empty() ? hooks : others + ':' + hooks).c_str(), 1);
} catch (const Error &error) {
    if (messages != Messages::none)
        warn(std::string("the tool runs alone: ") + error.what());
}
// NOLINTEND(concurrency-mt-unsafe)

void mount_files(const Obstacle &obstacle, Messages messages) try {
    enter_tool_namespace();
} catch (const Error &error) {
    if (messages != Messages::none && !obstacle.loads_preload)
        warn(obstacle.reason + ", so ksymres cannot reach it; it runs as it would alone");
    if (messages == Messages::all)
        warn(obstacle.reason + ", and no files were mounted for it: " + error.what());
}

} // namespace

int launch(const std::string &program, std::vector<std::string> command, Messages messages) {
    if (!seccomp_kills({SYS_bpf, SYS_perf_event_open})) {
        if (const std::optional<Obstacle> obstacle =
                obstacle_in_command(find_program(program), std::span(command).subspan(1)))
            mount_files(*obstacle, messages);
        add_hooks_to_preload(messages);
    } else if (messages != Messages::none) {
        warn("the tool runs alone: a seccomp filter would kill it for the calls of bpf() and "
             "perf_event_open() that ksymres makes");
    }

    std::vector<char *> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string &argument : command)
        arguments.push_back(argument.data());
    arguments.push_back(nullptr);
    execvp(program.c_str(), arguments.data());
    const int code = errno;
    warn("cannot run '" + program + "': " + error_text(code));
    return code == ENOENT ? exit_not_found : exit_cannot_run;
}

} // namespace ksr::tool
