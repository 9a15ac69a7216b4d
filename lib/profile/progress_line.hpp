// SPDX-License-Identifier: MIT
#pragma once

#include "base/file.hpp"
#include "print/frame_writer.hpp"

#include <chrono>
#include <cstdio>
#include <unistd.h>

namespace ksr {

// Shows on a terminal how far a long step has come, and erases that at its end.
class ProgressLine {
public:
    ProgressLine() = default;
    ProgressLine(const ProgressLine &) = delete;
    ProgressLine &operator=(const ProgressLine &) = delete;
    ~ProgressLine() {
        if (was_shown_)
            print("", 1, 1);
    }

    // A total that is not above `done` is not known, as for a pipe.
    void show(const std::string &text, uint64_t done, uint64_t total) {
        if (Clock::now() < next_)
            return;
        next_ = Clock::now() + interval;
        was_shown_ = true;
        if (done < total)
            print(text, done, total);
        else if (isatty(STDERR_FILENO))
            std::fprintf(stderr, "\r\x1b[Kksymres: read %s", describe_size(done).c_str());
    }

private:
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::milliseconds interval{200};

    static void print(const std::string &text, uint64_t done, uint64_t total) {
        const ksymres_notice notice{text.c_str(), done, total, KSYMRES_NOTICE_PROGRESS};
        print_notice(&notice, nullptr);
    }

    Clock::time_point next_ = Clock::now() + interval;
    bool was_shown_ = false;
};

} // namespace ksr
