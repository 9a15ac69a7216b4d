// SPDX-License-Identifier: MIT
//
// The counts of `ksymres run --stats`, in memory that all its processes share.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>

namespace preload {

constexpr const char *stats_memfd_name = "ksymres-stats";

enum Request {
    bcc_addresses,
    bcc_names,
    trace_tables,
    trace_addresses,
    kallsyms_opens,
    ftrace_list_opens,
    request_count
};

struct Stats {
    struct Tally {
        std::atomic<uint64_t> served;
        std::atomic<uint64_t> declined;
        char reason[240]; // for the first that was declined; may lack its NUL
    };
    Tally requests[request_count];
    std::atomic<uint32_t> backend; // the last to be opened
};

// Null without --stats.
Stats *stats();

void count_served(Request request);
void count_declined(Request request, const char *reason);

// The action declines by throwing the reason.
template <class Result, class Action>
Result serve(Request request, Result if_declined, Action action) noexcept {
    try {
        Result result = action();
        count_served(request);
        return result;
    } catch (const std::exception &reason) {
        count_declined(request, reason.what());
        return if_declined;
    }
}

} // namespace preload
