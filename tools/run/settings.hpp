// SPDX-License-Identifier: MIT
//
// What `ksymres run` tells the processes that it starts.
#pragma once

namespace preload {

// In LIBDIR/ksymres.
constexpr const char *hooks_file = "hooks.so";
constexpr const char *adapters_file = "adapters.so";
constexpr const char *wrapper_file = "wrapper";

// Environment variables.
constexpr const char *backend_variable = "KSYMRES_RUN_BACKEND";
constexpr const char *real_kallsyms_variable = "KSYMRES_RUN_REAL_KALLSYMS";
constexpr const char *stats_variable = "KSYMRES_RUN_STATS"; // the path of a memfd that holds Stats

} // namespace preload
