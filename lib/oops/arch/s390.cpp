// SPDX-License-Identifier: MIT
#include "oops/arch/machine.hpp"

namespace ksr {

// The kernel has an address space of its own, so any value may be its address, or a user's.
const Registered<Machine> s390_machine({.architecture = Architecture::s390,
                                        .poison_base = 0xdead000000000000});

} // namespace ksr
