// SPDX-License-Identifier: MIT
//
// The ways to open a file that we serve. The real one is always opened first, so the kernel decides
// who may, and the descriptor has the number and the flags that the program expects.
#include "run/hooks/adapter_lock.hpp"
#include "run/hooks/original.hpp"

#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <optional>

namespace preload {

int hook_open(const char *path, int flags, ...) KSYMRES_HOOK("open");
int hook_open64(const char *path, int flags, ...) KSYMRES_HOOK("open64");
int hook_openat(int folder, const char *path, int flags, ...) KSYMRES_HOOK("openat");
int hook_openat64(int folder, const char *path, int flags, ...) KSYMRES_HOOK("openat64");
FILE *hook_fopen(const char *path, const char *mode) KSYMRES_HOOK("fopen");
FILE *hook_fopen64(const char *path, const char *mode) KSYMRES_HOOK("fopen64");
// What _FORTIFY_SOURCE makes of a call whose flags are not constant.
int hook_open_2(const char *path, int flags) KSYMRES_HOOK("__open_2");
int hook_open64_2(const char *path, int flags) KSYMRES_HOOK("__open64_2");
int hook_openat_2(int folder, const char *path, int flags) KSYMRES_HOOK("__openat_2");
int hook_openat64_2(int folder, const char *path, int flags) KSYMRES_HOOK("__openat64_2");

namespace {

constinit Original<decltype(hook_open)> original_open("open");
constinit Original<decltype(hook_open)> original_open64("open64");
constinit Original<decltype(hook_openat)> original_openat("openat");
constinit Original<decltype(hook_openat)> original_openat64("openat64");
constinit Original<decltype(hook_fopen)> original_fopen("fopen");
constinit Original<decltype(hook_fopen)> original_fopen64("fopen64");
constinit Original<decltype(hook_open_2)> original_open_2("__open_2");
constinit Original<decltype(hook_open_2)> original_open64_2("__open64_2");
constinit Original<decltype(hook_openat_2)> original_openat_2("__openat_2");
constinit Original<decltype(hook_openat_2)> original_openat64_2("__openat64_2");

// A signal handler may call open(), but not dlsym().
[[gnu::constructor]] void find_originals() {
    [](auto &...originals) {
        (originals.get(), ...);
    }(original_open, original_open64, original_openat, original_openat64, original_open_2,
      original_open64_2, original_openat_2, original_openat64_2);
}

// Tools find tracefs in several places, so its files are known by their last name alone.
std::optional<ksr::ServedFile> served_file_at(const char *path) {
    if (std::strcmp(path, "/proc/kallsyms") == 0)
        return ksr::ServedFile::kallsyms;
    const char *slash = std::strrchr(path, '/');
    for (const auto file : {ksr::ServedFile::functions, ksr::ServedFile::function_addresses})
        if (ksr::name_of(file) == (slash ? slash + 1 : path))
            return file;
    return std::nullopt;
}

int opened(const char *path, int fd) {
    if (const std::optional<ksr::ServedFile> file = fd >= 0 ? served_file_at(path) : std::nullopt)
        if (const AdapterLock adapters; adapters)
            adapters->replace_with_copy(*file, fd);
    return fd;
}

FILE *opened(const char *path, FILE *stream) {
    if (stream)
        opened(path, fileno(stream));
    return stream;
}

mode_t take_mode(int flags, va_list rest) {
    return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

} // namespace

int hook_open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = take_mode(flags, rest);
    va_end(rest);
    return opened(path, original_open(path, flags, mode));
}

int hook_open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = take_mode(flags, rest);
    va_end(rest);
    return opened(path, original_open64(path, flags, mode));
}

int hook_openat(int folder, const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = take_mode(flags, rest);
    va_end(rest);
    return opened(path, original_openat(folder, path, flags, mode));
}

int hook_openat64(int folder, const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = take_mode(flags, rest);
    va_end(rest);
    return opened(path, original_openat64(folder, path, flags, mode));
}

FILE *hook_fopen(const char *path, const char *mode) {
    return opened(path, original_fopen(path, mode));
}

FILE *hook_fopen64(const char *path, const char *mode) {
    return opened(path, original_fopen64(path, mode));
}

int hook_open_2(const char *path, int flags) {
    return opened(path, original_open_2(path, flags));
}

int hook_open64_2(const char *path, int flags) {
    return opened(path, original_open64_2(path, flags));
}

int hook_openat_2(int folder, const char *path, int flags) {
    return opened(path, original_openat_2(folder, path, flags));
}

int hook_openat64_2(int folder, const char *path, int flags) {
    return opened(path, original_openat64_2(folder, path, flags));
}

} // namespace preload
