// SPDX-License-Identifier: MIT
//
// What `ksymres run` and the processes that it starts tell each other.
#pragma once

#include <atomic>
#include <cstdint>

namespace preload {

constexpr const char *hooks_file = "hooks.so";
constexpr const char *adapters_file = "adapters.so";

// Environment variables.
constexpr const char *backend_variable = "KSYMRES_RUN_BACKEND";
constexpr const char *real_kallsyms_variable = "KSYMRES_RUN_REAL_KALLSYMS";
constexpr const char *stats_variable = "KSYMRES_RUN_STATS"; // the path of a memfd that holds Stats

constexpr const char *stats_memfd_name = "ksymres-stats";

enum Request {
    bcc_addresses,
    bcc_names,
    trace_tables,
    trace_addresses,
    kallsyms_opens,
    request_count
};

// In memory that all the processes share.
struct Stats {
    struct Tally {
        std::atomic<uint64_t> served;
        std::atomic<uint64_t> declined;
        char reason[240]; // for the first that was declined; may lack its NUL
    };
    Tally requests[request_count];
    std::atomic<uint32_t> backend; // the last to be opened
};

} // namespace preload
