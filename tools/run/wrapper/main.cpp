// SPDX-License-Identifier: MIT
//
// What the links of `ksymres wrap` lead to. It runs the next program in PATH that has the link's
// name, as `ksymres run` would, and says nothing unless there is none.
#include "base/failure.hpp"
#include "run/launcher/launch.hpp"
#include "run/launcher/program_search.hpp"

#include <sys/auxv.h>

int main(int argc, char **argv) try {
    using namespace ksr::tool;
    // A caller may put anything in argv[0], but only that has the link if a script's #! names it.
    std::string link = reinterpret_cast<const char *>(getauxval(AT_EXECFN));
    if (argc > 0 && !is_wrapper_link(link) && is_wrapper_link(argv[0]))
        link = argv[0];
    const std::string name = link.substr(link.rfind('/') + 1);
    const std::string program = find_unwrapped_program(name);
    if (program.empty() || argc == 0) {
        ksr::warn(link + " stands in for " + name +
                  ", which is not in PATH; to remove the link, run: sudo ksymres wrap --undo " +
                  name);
        return exit_not_found;
    }
    // A tool may find its own files by this path.
    std::vector<std::string> command(argv, argv + argc);
    if (command.front() == link)
        command.front() = program;
    return launch(program, std::move(command), Messages::none);
} catch (const std::exception &error) {
    ksr::warn(error.what());
    return ksr::tool::exit_cannot_run;
}
