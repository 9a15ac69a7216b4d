// SPDX-License-Identifier: MIT
//
// The values of the kernel's include/linux/poison.h.
#pragma once

#include "oops/arch/machine.hpp"

namespace ksr {

Finding explain_poison(uint64_t value, const Target &target);

// Of the poison pointer that lies this far above the architecture's base, or null.
const char *poison_pointer_name(uint64_t distance);

} // namespace ksr
