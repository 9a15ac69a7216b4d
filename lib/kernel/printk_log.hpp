// SPDX-License-Identifier: MIT
#pragma once

#include "core/target.hpp"
#include "kernel/memory.hpp"
#include "kernel/vmcoreinfo.hpp"

namespace ksr {

// The kernel's messages, oldest first, as dmesg prints them. EBADMSG if they cannot be read.
std::string read_printk_log(KernelMemory &memory, const VmcoreInfo &info, const Target &target);

} // namespace ksr
