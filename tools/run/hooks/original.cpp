// SPDX-License-Identifier: MIT
#include "run/hooks/original.hpp"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <link.h>

namespace preload {
namespace {

// RTLD_NEXT does not see a library that was loaded with RTLD_LOCAL, as Python loads libbcc, though
// that library's own calls come to the hooks. The hooks were loaded before any such library.
void *find_in_local_libraries(const char *symbol) {
    Dl_info info;
    link_map *hooks = nullptr;
    if (!dladdr1(reinterpret_cast<void *>(find_original), &info, reinterpret_cast<void **>(&hooks),
                 RTLD_DL_LINKMAP))
        return nullptr;
    for (const link_map *library = hooks->l_next; library; library = library->l_next) {
        void *handle = dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (!handle)
            continue;
        // The handle stays open, so that the function stays loaded.
        if (void *function = dlsym(handle, symbol))
            return function;
        dlclose(handle);
    }
    return nullptr;
}

} // namespace

void *find_original(const char *symbol) {
    void *function = dlsym(RTLD_NEXT, symbol);
    if (!function)
        function = find_in_local_libraries(symbol);
    if (!function) {
        std::fprintf(stderr, "ksymres: %s was called, but no loaded library has it\n", symbol);
        std::abort();
    }
    return function;
}

} // namespace preload
