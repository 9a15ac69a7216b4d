// SPDX-License-Identifier: MIT
#pragma once

#include "base/fd.hpp"
#include "served/served_file.hpp"

namespace ksr {

// A read-only descriptor of the file's present text. `real` is the real file, which the caller has
// just opened, so that the kernel has judged who may read it; its offset stays as it is.
// Throws an Error with the reason if the caller must read the real file.
// For /proc/kallsyms, one thread at a time.
Fd open_copy(ServedFile file, int real, bool may_use_ebpf = true);

} // namespace ksr
