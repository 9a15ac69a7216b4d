// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"

#include <dlfcn.h>

namespace ksr {

// A library that is loaded on first use, so that other runs do not pay for it. Derive a struct
// with a KSYMRES_IMPORT for each function, and get it from loaded<Struct>().
class SharedLibrary {
protected:
    SharedLibrary(const char *soname, const char *package);

    static bool can_load(const char *soname);

    void *find(const char *name) const {
        void *function = dlsym(handle_, name);
        if (!function)
            throw Error(ELIBBAD, std::string("a library is too old to have ") + name);
        return function;
    }

private:
    void *handle_;
};

template <class Library>
const Library &loaded() {
    static const Library library;
    return library;
}

} // namespace ksr

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declared name
#define KSYMRES_IMPORT(name)                                                                       \
    decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find(#name))
// NOLINTEND(bugprone-macro-parentheses)
