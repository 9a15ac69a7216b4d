// SPDX-License-Identifier: MIT
#include "oops/arch/machine.hpp"

namespace ksr {
namespace {

// The split between user and kernel is a build option, but the kernel's text is never far above
// it.
Finding outside_32_bit_kernel(uint64_t value, const AddressSpace &space) {
    if (value >> 32 != 0)
        return Explanation{KSYMRES_KIND_NON_CANONICAL, "too large for an address of this kernel"};
    return space.target.may_be_kernel(value) ? Finding() : user_address();
}

// What holds on every architecture that shares one address space between user and kernel.
Finding outside_64_bit_kernel(uint64_t value, const AddressSpace &) {
    if (value >> 47 == 0)
        return user_address();
    return value >> 62 == 1 ? non_canonical_address() : Finding();
}

} // namespace

const Machine &machine_of(const Target &target) {
    static constexpr Machine any_32_bit{.outside_kernel = outside_32_bit_kernel};
    static constexpr Machine any_64_bit{.poison_base = 0xdead000000000000,
                                        .outside_kernel = outside_64_bit_kernel};
    if (target.word_size == 4)
        return any_32_bit;
    switch (target.architecture) {
    case Architecture::x86:
        return x86_64_machine;
    case Architecture::arm:
        return arm64_machine;
    case Architecture::riscv:
        return riscv64_machine;
    case Architecture::powerpc:
        return powerpc64_machine;
    case Architecture::s390:
        return s390_machine;
    default:
        return any_64_bit;
    }
}

Explanation user_address() {
    return {KSYMRES_KIND_USER, "a user-space address", ", or a number"};
}

Explanation non_canonical_address() {
    return {KSYMRES_KIND_NON_CANONICAL, "non-canonical, so not an address"};
}

} // namespace ksr
