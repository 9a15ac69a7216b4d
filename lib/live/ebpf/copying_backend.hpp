// SPDX-License-Identifier: MIT
#pragma once

#include "live/backend.hpp"
#include "live/ebpf/memory.hpp"

namespace ksr {

// Names modules and BPF code from copies of the kernel's own tables. Opening
// fails without BTF or KALLSYMS_ALL. Its methods throw TornRead if the tables keep changing.
std::unique_ptr<Backend> open_copying_backend(BpfMemory &memory, bool may_attach);

// Does the part of that which takes privilege. False if it is bound to fail.
bool prepare_copying(BpfMemory &memory);

} // namespace ksr
