// SPDX-License-Identifier: MIT
#include "base/shared_library.hpp"

#include <algorithm>
#include <link.h>

namespace ksr {
namespace {

bool program_is_static() {
    // The program itself is visited first.
    const auto names_a_loader = [](dl_phdr_info *program, size_t, void *) {
        const auto is_loader = [](const auto &header) { return header.p_type == PT_INTERP; };
        return std::any_of(program->dlpi_phdr, program->dlpi_phdr + program->dlpi_phnum, is_loader)
                   ? 1
                   : -1;
    };
    return dl_iterate_phdr(names_a_loader, nullptr) != 1;
}

} // namespace

bool SharedLibrary::can_load(const char *soname) {
    return !program_is_static() && dlopen(soname, RTLD_LAZY);
}

SharedLibrary::SharedLibrary(const char *soname, const char *package) {
    // glibc would try, and bring in the system's C library, which need not match the program's.
    if (program_is_static())
        throw Error(ELIBACC, std::string("this needs ") + soname +
                                 ", which a statically linked program cannot load; use a "
                                 "dynamically linked build");
    handle_ = dlopen(soname, RTLD_LAZY);
    if (!handle_) // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps one for each thread
        throw Error(ELIBACC, std::string(dlerror()) + "; install the package " + package);
}

} // namespace ksr
