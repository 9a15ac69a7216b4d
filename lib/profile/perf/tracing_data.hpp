// SPDX-License-Identifier: MIT
#pragma once

#include "profile/perf/events.hpp"

namespace ksr {

// Names tracepoints from perf's copy of their format files, which is all that an old piped
// recording has for that.
void name_tracepoints(std::string_view tracing_data, EventTable &events);

} // namespace ksr
