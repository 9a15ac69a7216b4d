// SPDX-License-Identifier: MIT
#include "run/launcher/reach.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <link.h>
#include <memory>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace ksr::tool {
namespace {

bool is_program(const std::string &path, struct stat &status) {
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
           access(path.c_str(), X_OK) == 0;
}

std::string search_path(const std::string &program) {
    if (program.find('/') != std::string::npos)
        return program;
    const char *variable = std::getenv("PATH");
    std::string_view folders = variable ? variable : "/bin:/usr/bin";
    for (size_t end = 0; end != std::string_view::npos; folders.remove_prefix(end + 1)) {
        end = folders.find(':');
        std::string path(folders.substr(0, end));
        path.append(path.empty() ? "./" : "/").append(program);
        if (struct stat status{}; is_program(path, status))
            return path;
    }
    return "";
}

// The loader ignores LD_PRELOAD in a program that starts with other rights than its caller's.
const char *change_of_rights(const std::string &path, const struct stat &status) {
    if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
        return " is setuid";
    if ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) && status.st_gid != getgid())
        return " is setgid";
    if (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0)
        return " has file capabilities";
    return nullptr;
}

const char *obstacle_in_elf(FILE *file) {
    ElfW(Ehdr) header{};
    std::rewind(file);
    if (std::fread(&header, sizeof header, 1, file) != 1 ||
        std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return nullptr;
    if (header.e_ident[EI_CLASS] != (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32))
        return " is built for another word size";
    if (std::fseek(file, header.e_phoff, SEEK_SET) != 0)
        return nullptr;
    for (unsigned i = 0; i < header.e_phnum; ++i)
        if (ElfW(Phdr) segment{};
            std::fread(&segment, sizeof segment, 1, file) != 1 || segment.p_type == PT_INTERP)
            return nullptr;
    return " is statically linked";
}

} // namespace

std::string why_out_of_reach(const std::string &program) {
    constexpr int most_interpreters = 4;
    std::string path = search_path(program);
    struct stat status {};
    for (int depth = 0; depth <= most_interpreters && is_program(path, status); ++depth) {
        const std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "re"),
                                                          std::fclose);
        if (char interpreter[256]; file && std::fscanf(file.get(), "#! %255s", interpreter) == 1) {
            path = interpreter;
            continue;
        }
        const char *obstacle = change_of_rights(path, status);
        if (!obstacle && file)
            obstacle = obstacle_in_elf(file.get());
        return obstacle ? path + obstacle : "";
    }
    return "";
}

} // namespace ksr::tool
