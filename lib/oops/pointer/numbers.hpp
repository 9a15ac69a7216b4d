// SPDX-License-Identifier: MIT
//
// What the number alone shows.
#pragma once

#include "oops/arch/machine.hpp"

namespace ksr {

// Nothing for what may be a kernel address.
Finding explain_number(uint64_t value, const AddressSpace &space);

} // namespace ksr
