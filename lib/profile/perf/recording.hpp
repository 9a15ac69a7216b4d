// SPDX-License-Identifier: MIT
#pragma once

#include "core/target.hpp"
#include "profile/perf/code_history.hpp"
#include "profile/perf/events.hpp"
#include "profile/perf/perf_file.hpp"
#include "profile/perf/task_history.hpp"

#include <set>

namespace ksr {

// All that a perf.data file says, apart from its samples. Each CPU's records are saved in turn, so
// the samples can be understood only on a second walk.
struct Recording {
    // The symbol by which perf relocates the kernel, usually _text. Empty if none was recorded.
    std::string reference_name;
    uint64_t reference_address = 0;
    Range core_text;
    std::string release;
    // In hex, by module name. The core kernel's name is empty.
    std::map<std::string, std::string> build_ids;
    // Those of programs and libraries, by path. perf reads them when it stops.
    std::map<std::string, std::set<std::string>> user_build_ids;
    // Paths that stood for several files, as in containers, or for one that was built again.
    std::set<std::string> reused_paths;

    EventTable events;
    CodeHistory code;
    TaskHistory tasks;
    uint64_t lost_records = 0;
    uint64_t last_time = 0; // of any record
    WallTime last_written;  // no sample is later

    bool knows_kernel() const { return !reference_name.empty() && reference_address != 0; }
    Target target() const { return Target::of_text_start(reference_address); }
};

Recording read_recording(const PerfFile &file, const PerfFile::Progress &progress = {});

// Sorted and distinct: every kernel address that perf may look up, and perhaps more.
std::vector<uint64_t> read_kernel_addresses(const PerfFile &file, const Recording &recording);

} // namespace ksr
