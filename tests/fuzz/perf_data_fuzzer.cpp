// SPDX-License-Identifier: MIT
//
// Recordings and profilers' text, through `kallsyms --for` and all of `stacks`.
#include "base/failure.hpp"
#include "base/input.hpp"
#include "profile/perf/recording.hpp"
#include "profile/readers.hpp"
#include "profile/writers/writers.hpp"

#include <algorithm>
#include <cstdlib>
#include <sys/mman.h>

namespace {

using namespace ksr;

class MemoryFile {
public:
    explicit MemoryFile(std::string_view content) {
        if (!file_ || !write_all(file_, content))
            std::abort();
    }
    std::string path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

private:
    Fd file_{memfd_create("fuzz", MFD_CLOEXEC)};
};

std::string symbols_path() {
    static const MemoryFile symbols("ffffffff81000000 T _text\n"
                                    "ffffffff81000000 T _stext\n"
                                    "ffffffff81000100 T asm_exc_page_fault\n"
                                    "ffffffff81010000 T _etext\n"
                                    "ffffffffc0100000 t zed0\t[zed_fs]\n"
                                    "ffffffffc0100200 t zed1\t[zed_fs]\n");
    return symbols.path();
}

void write_every_form(const Profile &profile) {
    if (profile.stacks.total() == 0)
        return;
    std::string written;
    Output output(written);
    put_folded(output, profile);
    output.flush();
    // No name may break a line, and no sample may be lost.
    uint64_t total = 0;
    for (std::string_view lines = written; !lines.empty();) {
        const std::string_view line = take_line(lines);
        total += std::strtoull(&line[line.rfind(' ') + 1], nullptr, 10);
    }
    if (total != profile.stacks.total())
        std::abort();
    put_top(output, profile, SIZE_MAX);
    put_pprof(output, profile);
    put_flame_graph(output, profile, "title");
}

template <class Read>
void exercise(std::string_view content, Read read) {
    const MemoryFile file(content);
    try {
        Profile profile(content.size() % 2 == 0);
        read(file.path(),
             {{.kallsyms = symbols_path(), .guess = content.size() % 3 == 0},
              {.by_period = content.size() % 7 == 0}},
             profile);
        write_every_form(profile);
    } catch (const Error &) {
    } catch (const Failure &) {
    }
}

void as_recording(const std::string &path, const ReadOptions &options, Profile &profile) {
    const PerfFile file(path);
    const std::vector<uint64_t> addresses = read_kernel_addresses(file, read_recording(file));
    if (std::ranges::adjacent_find(addresses, std::greater_equal()) != addresses.end())
        std::abort();
    read_perf_data(file, options, profile);
}

void as_text(const std::string &path, const ReadOptions &options, Profile &profile) {
    Input input(path);
    read_stack_text(input, 0, options, profile);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const std::string_view input(reinterpret_cast<const char *>(data), size);
    exercise(input, as_recording);
    // Behind the header of a piped recording, any input reaches the records.
    constexpr std::string_view pipe_header("PERFILE2\x10\0\0\0\0\0\0\0", 16);
    exercise(std::string(pipe_header).append(input), as_recording);
    exercise(input, as_text);
    return 0;
}
