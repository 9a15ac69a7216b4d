// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include "base/file.hpp"
#include "host/change_detector.hpp"

namespace ksr {

// The link keeps the program attached until it is closed.
Fd attach_to_tracepoint(const Fd &program, const char *tracepoint);

// Counts the hits of these tracepoints in a mapped BPF array.
std::unique_ptr<ChangeCounter> count_tracepoints(std::initializer_list<const char *> tracepoints);

// For a source whose counter has a perf event on each processor. A processor that comes online has
// none, even if it had one before, so any hotplug makes the counter stop and be opened again.
ChangeDetector::Source reopened_on_cpu_hotplug(ChangeDetector::Source source);

} // namespace ksr
