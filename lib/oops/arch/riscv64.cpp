// SPDX-License-Identifier: MIT
#include "oops/arch/machine.hpp"

namespace ksr {
namespace {
namespace riscv64 {

// Addresses have 39, 48 or 57 bits, as the processor allows.
Finding outside_kernel(uint64_t value, const AddressSpace &) {
    if (value >> 38 == 0)
        return user_address();
    if (value >> 56 == 0)
        return Explanation{
            KSYMRES_KIND_UNKNOWN,
            "a user-space address or a non-canonical one, as the paging mode decides"};
    return ~value >> 56 == 0 ? Finding() : non_canonical_address();
}

} // namespace riscv64
} // namespace

const Registered<Machine> riscv64_machine({.architecture = Architecture::riscv,
                                           .poison_base = 0xdead000000000000,
                                           .outside_kernel = riscv64::outside_kernel});

} // namespace ksr
