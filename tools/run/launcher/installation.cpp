// SPDX-License-Identifier: MIT
#include "run/launcher/installation.hpp"

#include "base/error.hpp"
#include "base/path.hpp"
#include "run/settings.hpp"

#include <sys/auxv.h>

#ifndef KSYMRES_LIBDIR_FROM_BINDIR
#define KSYMRES_LIBDIR_FROM_BINDIR "../lib"
#endif

namespace ksr::tool {

std::string own_path() {
    const std::string path = real_path("/proc/self/exe");
    return path.empty() ? real_path(reinterpret_cast<const char *>(getauxval(AT_EXECFN))) : path;
}

std::string installed_file(const char *name) {
    const std::string self = own_path();
    const std::string folder = folder_of(self);
    const std::string expected = self == folder + preload::wrapper_file
                                     ? folder + name
                                     : folder + KSYMRES_LIBDIR_FROM_BINDIR "/ksymres/" + name;
    for (const std::string &path : {expected, folder + "../lib/ksymres/" + name})
        if (std::string found = real_path(path); !found.empty())
            return found;
    throw Error(ENOENT, expected + " is missing; install ksymres again");
}

} // namespace ksr::tool
