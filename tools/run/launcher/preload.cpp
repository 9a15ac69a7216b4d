// SPDX-License-Identifier: MIT
#include "run/launcher/preload.hpp"

#include "base/failure.hpp"
#include "run/settings.hpp"

#include <climits>
#include <cstdlib>
#include <sys/auxv.h>

#ifndef KSYMRES_LIBDIR_FROM_BINDIR
#define KSYMRES_LIBDIR_FROM_BINDIR "../lib"
#endif

namespace ksr::tool {
namespace {

std::string real_path(const std::string &path) {
    char resolved[PATH_MAX];
    return realpath(path.c_str(), resolved) ? resolved : "";
}

} // namespace

std::string own_path() {
    const std::string path = real_path("/proc/self/exe");
    return path.empty() ? real_path(reinterpret_cast<const char *>(getauxval(AT_EXECFN))) : path;
}

// NOLINTBEGIN(concurrency-mt-unsafe): the launcher has one thread
void add_hooks_to_preload() {
    const std::string self = own_path();
    const auto beside_self = [&](const char *libdir) {
        return self.substr(0, self.rfind('/') + 1) + libdir + "/ksymres/" + preload::hooks_file;
    };
    const std::string expected = beside_self(KSYMRES_LIBDIR_FROM_BINDIR);
    std::string hooks = real_path(expected);
    if (hooks.empty())
        hooks = real_path(beside_self("../lib"));
    if (hooks.empty())
        return warn(expected + " is missing, so the tool runs alone; install ksymres again");
    if (hooks.find_first_of(" :") != std::string::npos)
        return warn("LD_PRELOAD cannot hold the space or colon in " + hooks +
                    ", so the tool runs alone; install ksymres under another path");

    const char *inherited = std::getenv("LD_PRELOAD");
    const std::string others = inherited ? inherited : "";
    if (others.find(hooks) == std::string::npos)
        setenv("LD_PRELOAD", (others.empty() ? hooks : others + ':' + hooks).c_str(), 1);
}
// NOLINTEND(concurrency-mt-unsafe)

} // namespace ksr::tool
