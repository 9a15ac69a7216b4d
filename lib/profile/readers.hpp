// SPDX-License-Identifier: MIT
#pragma once

#include "profile/profile.hpp"

#include <functional>

namespace ksr {
class Input;
class PerfFile;
} // namespace ksr

namespace ksr {

// Called at most once, and only if some address needs it. `asks_by_time` says that the caller has
// the times that a followed snapshot takes.
using OpenSymbols = std::function<Symbolizer(bool asks_by_time)>;

// Which of perf's samples count, and for how much.
struct SampleChoice {
    std::string event; // empty for the first that has samples
    bool by_period = false;
};

void read_perf_data(const PerfFile &file, const SampleChoice &choice,
                    const OpenSymbols &open_symbols, Profile &profile);

struct TextOptions {
    uint64_t size = 0; // for showing progress; zero if it is not known
    bool slide_is_given = false;
    // Lines would come from the symbols' kernel, so see whether the text's names fit that.
    bool checks_build = false;
};

// What perf script, bpftrace and BCC print, and folded stacks.
void read_stack_text(Input &input, const TextOptions &options, const SampleChoice &choice,
                     const OpenSymbols &open_symbols, Profile &profile);

} // namespace ksr
