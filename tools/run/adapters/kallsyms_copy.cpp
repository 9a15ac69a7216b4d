// SPDX-License-Identifier: MIT
//
// A process's copy of /proc/kallsyms. It is a sealed memfd, so it has no name that others could
// open, and it serves every open until a module or a BPF program comes or goes.
#include "base/fd.hpp"
#include "run/adapters/entry_points.hpp"
#include "run/adapters/kallsyms_lines.hpp"
#include "run/adapters/service.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <optional>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <system_error>
#include <utility>

namespace preload {
namespace {

constexpr size_t block_size = 1 << 16;

void require(bool success, const char *action) {
    if (!success)
        throw std::system_error(errno, std::generic_category(), std::string("cannot ") + action);
}

// The kernel has judged the opener: if it hides addresses, every line starts with zeros.
bool shows_addresses(int real) {
    char page[4096];
    const ssize_t count = pread(real, page, sizeof page - 1, 0);
    page[std::max<ssize_t>(count, 0)] = '\0';
    for (const char *line = page; line; line = std::strchr(line + 1, '\n'))
        if (std::strtoull(line, nullptr, 16) != 0)
            return true;
    return false;
}

void append(const ksr::Fd &file, std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = write(file.get(), text.data(), text.size());
        require(written > 0, "write the copy");
        text.remove_prefix(written);
    }
}

void write_from_index(const ksr::Fd &file, const ksymrespp::Resolver &resolver) {
    KallsymsLines block;
    resolver.lookup(nullptr, [&](const ksymres_entry &entry) {
        block.add(entry);
        if (block.text().size() >= block_size) {
            append(file, block.text());
            block.clear();
        }
    });
    append(file, block.text());
}

void write_from_real_file(const ksr::Fd &file, int real) {
    std::string block(block_size, '\0');
    for (off_t offset = 0;;) {
        const ssize_t count = pread(real, block.data(), block.size(), offset);
        require(count >= 0, "read /proc/kallsyms");
        if (count == 0)
            return;
        append(file, {block.data(), static_cast<size_t>(count)});
        offset += count;
    }
}

// This backend loads no eBPF program for the tool to see, and reads nothing for a generation.
uint64_t generation_of_loaded_code() {
    static const auto *const watcher = new ksymrespp::Resolver(
        ksymres_options{.backend = KSYMRES_BACKEND_KALLSYMS, .flags = KSYMRES_OPEN_ATTACH_NOTHING});
    uint64_t generation = 0;
    const int result = ksymres_get_generation(watcher->get(), &generation);
    if (result != 0)
        throw std::runtime_error(
            result < 0 ? ksymres_last_error()
                       : "keeping a copy current needs CAP_SYS_ADMIN, to list BPF programs");
    return generation;
}

class Copy {
public:
    // Makes `real` a descriptor of the copy, with an offset of its own.
    void put_in_place_of(int real) {
        if (const uint64_t now = generation_of_loaded_code();
            now != generation_ || !is_still_open())
            renew(now, real);
        const std::string path = "/proc/thread-self/fd/" + std::to_string(fd_);
        const ksr::Fd reopened(open(path.c_str(), O_RDONLY | O_CLOEXEC));
        const int flags = fcntl(real, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0;
        require(reopened && dup3(reopened.get(), real, flags) >= 0, "open the copy");
    }

private:
    // The program may have closed every descriptor, and used our number for something else.
    bool is_still_open() const {
        struct stat now {};
        return fstat(fd_, &now) == 0 && now.st_dev == identity_.st_dev &&
               now.st_ino == identity_.st_ino;
    }

    void renew(uint64_t generation, int real) {
        if (is_still_open())
            close(fd_);
        fd_ = -1;
        // Writing past the limit would raise a signal that kills the tool.
        if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY)
            throw std::runtime_error("the size of files is limited (ulimit -f)");

        // A resolver of its own, closed early, so that the tool sees no eBPF program of ours.
        std::optional<ksymrespp::Resolver> resolver = open_resolver();
        if (resolver->backend() == KSYMRES_BACKEND_KALLSYMS)
            resolver.reset();
        // A copy of the real file pays only in a tool that opens it again.
        if (std::exchange(generation_, generation) != generation && !resolver)
            throw std::runtime_error("the backend is kallsyms");

        const ksr::Fd file(memfd_create("kallsyms", MFD_CLOEXEC | MFD_ALLOW_SEALING));
        require(file && fchmod(file.get(), S_IRUSR) == 0, "create the copy");
        if (resolver)
            write_from_index(file, *resolver);
        else
            write_from_real_file(file, real);
        keep(file);
    }

    void keep(const ksr::Fd &file) {
        // Out of the way of the low numbers that programs and shell scripts count on.
        constexpr int lowest_number = 200;
        constexpr int seals = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL;
        require(fcntl(file.get(), F_ADD_SEALS, seals) == 0 && fstat(file.get(), &identity_) == 0,
                "seal the copy");
        fd_ = fcntl(file.get(), F_DUPFD_CLOEXEC, lowest_number);
        require(fd_ >= 0, "keep the copy");
    }

    uint64_t generation_ = 0;
    int fd_ = -1;
    struct stat identity_ {};
};

} // namespace

void replace_kallsyms(int fd) {
    if ((fcntl(fd, F_GETFL) & (O_ACCMODE | O_PATH)) != O_RDONLY)
        return;
    if (secure_getenv(real_kallsyms_variable))
        return count_declined(kallsyms_opens, "--real-kallsyms was given");
    if (!shows_addresses(fd))
        return count_declined(kallsyms_opens, "it shows this process no addresses");
    serve(kallsyms_opens, false, [&] {
        static Copy *const copy = new Copy;
        copy->put_in_place_of(fd);
        return true;
    });
}

} // namespace preload
