// SPDX-License-Identifier: MIT
#pragma once

#include "profile/profile.hpp"
#include "profile/sample_filter.hpp"
#include "source/source_options.hpp"

#include <functional>

namespace ksr {

class Input;
class PerfFile;

struct ReadOptions {
    SourceOptions source; // opened only if some address needs it
    SampleChoice choice;
    std::vector<std::string> debug_folders; // for user programs, before /usr/lib/debug
    // Lines would come from the symbols' kernel, so see whether the names in a text fit that.
    bool checks_build = false;
    std::function<void(const Symbolizer &)> on_open; // may be empty
};

// Tells the input's kind from its content. "-" is standard input. It is a Failure if no sample is
// counted.
void read_profile(const std::string &path, const ReadOptions &options, Profile &profile);

void read_perf_data(const PerfFile &file, const ReadOptions &options, Profile &profile);
// What perf script, bpftrace and BCC print, and folded stacks. The size is for showing progress,
// and is zero if it is not known.
void read_stack_text(Input &input, uint64_t size, const ReadOptions &options, Profile &profile);

} // namespace ksr
