// SPDX-License-Identifier: MIT
#include "run/launcher/reach.hpp"

#include "base/fd.hpp"
#include "base/words.hpp"
#include "run/launcher/program_search.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <link.h>
#include <sys/stat.h>
#include <sys/xattr.h>

namespace ksr::tool {
namespace {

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

// Cut short at the end of the file.
std::string read_at(const Fd &file, uint64_t offset, size_t size) {
    std::string bytes(std::min<size_t>(size, 1 << 16), '\0');
    const ssize_t count = pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    bytes.resize(std::max<ssize_t>(count, 0));
    return bytes;
}

template <class Header>
Header header_at(const Fd &file, uint64_t offset) {
    Header header{};
    read_at(file, offset, sizeof header).copy(reinterpret_cast<char *>(&header), sizeof header);
    return header;
}

// A Go program has this section even when it is stripped.
bool is_written_in_go(const Fd &file, const ElfW(Ehdr) & header) {
    const auto names =
        header_at<ElfW(Shdr)>(file, header.e_shoff + header.e_shstrndx * sizeof(ElfW(Shdr)));
    return header.e_shoff != 0 &&
           words::contains(read_at(file, names.sh_offset, names.sh_size), ".go.buildinfo");
}

std::optional<Obstacle> obstacle_in_elf(const Fd &file, const std::string &path) {
    const auto header = header_at<ElfW(Ehdr)>(file, 0);
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return std::nullopt;
    if (header.e_ident[EI_CLASS] != (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32))
        return Obstacle{path + " is built for another word size"};
    for (unsigned i = 0; i < header.e_phnum; ++i)
        if (header_at<ElfW(Phdr)>(file, header.e_phoff + i * sizeof(ElfW(Phdr))).p_type ==
            PT_INTERP)
            return is_written_in_go(file, header)
                       ? std::optional(Obstacle{path + " is written in Go", true})
                       : std::nullopt;
    return Obstacle{path + " is statically linked"};
}

bool runs_its_arguments(std::string_view path) {
    constexpr std::array<std::string_view, 16> runners{
        "sh",    "bash", "dash",   "zsh",    "env",     "timeout", "time",    "nice",
        "nohup", "chrt", "ionice", "stdbuf", "taskset", "setsid",  "prlimit", "flock"};
    return std::ranges::count(runners, path.substr(path.rfind('/') + 1)) != 0;
}

} // namespace

std::optional<Obstacle> obstacle_in(std::string path) {
    constexpr int most_interpreters = 4;
    struct stat status {};
    for (int depth = 0;
         depth <= most_interpreters && stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
         ++depth) {
        const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
        const std::string start = read_at(file, 0, 256);
        if (std::string_view line = start; words::skip(line, "#!")) {
            line = words::trim_front(line);
            path = words::take(line, [](char c) { return !words::is_space(c); });
        } else if (const char *change = change_of_rights(path, status)) {
            return Obstacle{path + change};
        } else {
            return obstacle_in_elf(file, path);
        }
    }
    return std::nullopt;
}

std::optional<Obstacle> obstacle_in_command(const std::string &path,
                                            std::span<const std::string> arguments) {
    if (std::optional<Obstacle> own = obstacle_in(path); own || !runs_its_arguments(path))
        return own;
    const auto is_between_words = [](char c) { return std::strchr(" \t\n;&|()<>'\"`", c); };
    size_t words_left = 32;
    for (std::string_view rest : arguments)
        while (words::take(rest, is_between_words), !rest.empty() && words_left != 0) {
            --words_left;
            const std::string word(words::take(rest, std::not_fn(is_between_words)));
            if (std::optional<Obstacle> found = obstacle_in(find_program(word)))
                return Obstacle{found->reason, true};
        }
    return std::nullopt;
}

} // namespace ksr::tool
