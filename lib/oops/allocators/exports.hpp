// SPDX-License-Identifier: MIT
#pragma once

#include "kernel/memory.hpp"

#include <bit>
#include <map>

namespace ksr {

// The symbols that a kernel exports to modules. Without KALLSYMS_ALL, no other table has variables.
// Empty unless the table holds relative offsets, as on x86 and arm64.
std::map<std::string, uint64_t> read_exports(KernelMemory &memory, std::endian order);

} // namespace ksr
