// SPDX-License-Identifier: MIT
#pragma once

#include "host/change_detector.hpp"

namespace ksr {

// A resolver attaches nothing to the kernel until it has polled this often.
constexpr unsigned polls_before_attaching = 256;

// A guess at BPF code, whose changes the caller cannot see, is kept this long.
constexpr std::chrono::seconds unsignalled_bound(5);

// Polls BPF code with the given function, and counts the kernel's PERF_RECORD_KSYMBOL events.
// A program keeps its name for some time after its last event: see BpfProgramIndex.
ChangeDetector::Source bpf_change_source(bool may_attach, std::function<uint64_t()> fingerprint);

// A fingerprint from the IDs of programs and links. For a caller who may not list those, it changes
// with time instead.
std::function<uint64_t()> fingerprint_of_bpf_ids();

} // namespace ksr
