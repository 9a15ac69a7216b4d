// SPDX-License-Identifier: MIT
#include "oops/arch/machine.hpp"
#include "oops/arch/oops_format.hpp"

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
    for (const auto *each = Registered<Machine>::first; each; each = each->next)
        if (each->entry.architecture == target.architecture)
            return each->entry;
    return any_64_bit;
}

std::span<const OopsFormat *const> oops_formats() {
    static const auto formats = [] {
        std::vector<const OopsFormat *> all;
        for (const auto *each = Registered<OopsFormat>::first; each; each = each->next)
            all.push_back(&each->entry);
        return all;
    }();
    return formats;
}

const OopsFormat *oops_format_of(const Target &target) {
    for (const OopsFormat *format : oops_formats())
        if (target.is(format->target.architecture, format->target.word_size))
            return format;
    return nullptr;
}

Explanation depending_on_paging(Explanation found) {
    found.depends_on_paging = true;
    return found;
}

Explanation user_address() {
    return {KSYMRES_KIND_USER, "a user-space address", ", or a number"};
}

Explanation non_canonical_address() {
    return {KSYMRES_KIND_NON_CANONICAL, "non-canonical, so not an address"};
}

} // namespace ksr
