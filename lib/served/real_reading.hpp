// SPDX-License-Identifier: MIT
//
// Where eBPF cannot copy the kernel's tables, one reading of the real file is kept for as long as
// it can be shown to hold.
#pragma once

#include "served/cached_text.hpp"
#include "served/module_set.hpp"

namespace ksr {

// At most `size` bytes from the start. The descriptor's offset stays as it is.
std::string read_start(int file, size_t size = SIZE_MAX);

// ftrace's lists change only with the modules.
Fd keep_ftrace_reading(const CachedText &cached, int real, const ModuleSet &modules);

// The last lines of /proc/kallsyms change with no lasting sign, so a reading holds only for the
// process that made it, while that hears no PERF_RECORD_KSYMBOL. It pays only in a tool that opens
// the file again, so the first open throws `reason`. For one thread at a time.
Fd keep_kallsyms_reading(const RunFolder &folder, int real, const Error &reason);

} // namespace ksr
