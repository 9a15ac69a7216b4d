// SPDX-License-Identifier: MIT
#include "oops/arch/machine.hpp"

namespace ksr {
namespace {
namespace powerpc64 {

// User space has at most 52 bits. The embedded processors put vmalloc areas at 8 << 60.
Finding outside_kernel(uint64_t value, const AddressSpace &) {
    if (value >> 52 == 0)
        return user_address();
    return value >> 63 != 0 ? Finding() : non_canonical_address();
}

} // namespace powerpc64
} // namespace

const Registered<Machine> powerpc64_machine({.architecture = Architecture::powerpc,
                                             .poison_base = 0x5deadbeef0000000,
                                             .outside_kernel = powerpc64::outside_kernel});

} // namespace ksr
