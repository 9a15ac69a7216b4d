// SPDX-License-Identifier: MIT
#include "base/failure.hpp"
#include "base/input.hpp"
#include "base/perf_magic.hpp"
#include "profile/perf/perf_file.hpp"
#include "profile/readers.hpp"

#include <cstdlib>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ksr {
namespace {

// A recording is read twice, so one that comes through a pipe or compressed is copied first.
Fd copy_to_temporary_file(Input &input) {
    const char *chosen = secure_getenv("TMPDIR");
    const std::string folder = chosen && *chosen ? chosen : "/var/tmp";
    std::string path = folder + "/ksymres.XXXXXX";
    Fd file(mkostemp(path.data(), O_CLOEXEC));
    bool is_written = file && unlink(path.c_str()) == 0;
    for (std::string_view block; is_written && !(block = input.next_block()).empty();)
        is_written = write_all(file, block);
    if (const int code = errno; !is_written)
        throw Failure(exit_bad_input, "cannot keep a copy of " + input.name() + " in " + folder +
                                          ": " + error_text(code) + "; set TMPDIR");
    return file;
}

bool is_recording_on_disk(const std::string &path) {
    struct stat status {};
    if (path == "-" || stat(path.c_str(), &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode);
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string start(8, '\0');
    return file && pread(file.get(), start.data(), start.size(), 0) > 0 && is_perf_data(start);
}

uint64_t size_of(const std::string &path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? status.st_size : 0;
}

} // namespace

void read_profile(const std::string &path, const ReadOptions &options, Profile &profile) {
    std::string name = path;
    if (is_recording_on_disk(path)) {
        read_perf_data(PerfFile(path), options, profile);
    } else {
        Input input(path);
        if (is_perf_data(input.first_bytes()))
            read_perf_data({copy_to_temporary_file(input), input.name()}, options, profile);
        else
            read_stack_text(input, size_of(path), options, profile);
        name = input.name();
    }
    const SampleChoice &choice = options.choice;
    const bool is_filtered = !choice.pids.empty() || !choice.comms.empty() || choice.times;
    if (profile.stacks.total() == 0)
        throw Failure(exit_bad_input,
                      name + " has no samples" + (is_filtered ? " that pass the filters" : ""));
}

} // namespace ksr
