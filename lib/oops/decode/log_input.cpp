// SPDX-License-Identifier: MIT
#include "oops/decode/log_input.hpp"

#include "base/failure.hpp"
#include "base/perf_magic.hpp"
#include "saved/dump/dump.hpp"
#include "saved/snapshot/snapshot.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ksr {
namespace {

constexpr int short_pause = 100, long_pause = 500;

// Whether a pipe has nothing more for that long.
bool input_pauses(const Input &input, int milliseconds) {
    if (struct stat status{}; input.name() != "standard input")
        return stat(input.name().c_str(), &status) == 0 && status.st_size == 0;
    pollfd readable{STDIN_FILENO, POLLIN, 0};
    return poll(&readable, 1, milliseconds) == 0;
}

} // namespace

void refuse_unless_log(const Input &input, std::string_view block) {
    if (!input.starts_file())
        return;
    const std::string file = input.name() == "standard input" ? "FILE" : input.name();
    const auto refuse = [&](const std::string &what, const std::string &command) {
        throw Failure(exit_bad_input, input.name() + " is " + what + ", not text; use: " + command);
    };
    if (is_perf_data(block))
        refuse("a perf.data file",
               "ksymres stacks " + file + ", or pipe in: perf script -i " + file);
    if (is_dump(block))
        refuse("a dump", "ksymres decode --vmcore " + file);
    if (is_snapshot(block))
        refuse("a snapshot", "--snapshot " + file);
}

bool ContinuationWait::times_out(const Input &input, std::string_view block) {
    // A full buffer ends anywhere, and its writer may be slow to fill the next.
    constexpr size_t full_buffer = 4096;
    if (block.size() >= full_buffer)
        return input_pauses(input, long_pause);
    // Other writers send the pieces of a line together. One that has paused after such a line
    // writes them whole, and may be waiting for each answer.
    const bool pauses = input_pauses(input, has_timed_out_ ? 0 : short_pause);
    has_timed_out_ |= pauses;
    return pauses;
}

void tell_if_input_pauses(const Input &input, MissSummary &misses) {
    if (misses.has_new_reason() && input_pauses(input, long_pause))
        misses.tell();
}

} // namespace ksr
