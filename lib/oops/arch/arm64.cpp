// SPDX-License-Identifier: MIT
//
// The ranges are those of the kernel's arch/arm64/include/asm/memory.h.
#include "core/answer.hpp"
#include "oops/allocators/struct_reader.hpp"
#include "oops/arch/machine.hpp"

#include <algorithm>
#include <array>

namespace ksr {
namespace {
namespace arm64 {

constexpr std::array address_sizes{36U, 39U, 42U, 47U, 48U, 52U};
constexpr unsigned most_bits = address_sizes.back();

struct Sizes {
    unsigned least, most;
};

// The kernel's text lies within its address space, and even with KASLR not in the last sixteenth.
// A kernel for 52 bits has its text where one for 47 or 48 has.
Sizes possible_sizes(const AddressSpace &space) {
    if (space.virtual_bits != 0)
        return {space.virtual_bits, space.virtual_bits};
    const uint64_t text = space.target.text_start, depth = -text;
    Sizes sizes{};
    for (const unsigned bits : address_sizes) {
        const uint64_t size = uint64_t{1} << bits;
        // Only kernels before 5.4 lie at the very start, and their text is 512 KiB into a block.
        const bool is_too_low = size - depth < 1 << 30 && (text & 0x80000) == 0;
        if (depth <= size && depth > size / 16 && !is_too_low)
            sizes = {sizes.least ? sizes.least : bits, bits >= 47 ? most_bits : bits};
    }
    return sizes.least ? sizes : Sizes{address_sizes.front(), most_bits};
}

Finding outside_kernel(uint64_t value, const AddressSpace &space) {
    const auto [least, most] = possible_sizes(space);
    const bool is_high = value >> 63 != 0;
    const unsigned needed = std::bit_width(is_high ? ~value : value);
    if (needed <= least)
        return is_high ? Finding() : user_address();
    if (needed <= most) {
        const unsigned bits = *std::ranges::lower_bound(address_sizes, needed);
        Explanation found =
            is_high ? Explanation{.description = "a kernel address"} : user_address();
        found.description += " only if addresses have " + std::to_string(bits) +
                             (bits == most_bits ? " bits" : " bits or more");
        found.kind = bits == most_bits ? KSYMRES_KIND_UNKNOWN : found.kind;
        return depending_on_paging(found);
    }
    Explanation found = non_canonical_address();
    if (const uint64_t below_tag = value << 8 >> 8; below_tag != 0 && below_tag >> most == 0)
        found.description = "non-canonical, unless it is a user-space address with a tag";
    return found;
}

// Text in the upper half of 48 bits shows the layout of Linux 5.4 or later. KASAN's shadow may take
// the last quarter of the direct map's half.
Finding fixed_range(uint64_t address, const AddressSpace &space) {
    if (possible_sizes(space).least >= 48 && space.target.text_start >= 0xffff800000000000 &&
        Range::between(0xffff000000000000, 0xffff600000000000).contains(address))
        return Explanation{KSYMRES_KIND_DIRECT_MAP, "in the direct map: a slab object or a page"};
    return std::nullopt;
}

// A tag or a signature takes the bits above the address, but for bit 55, which marks the kernel's.
uint64_t untagged(uint64_t value, const AddressSpace &space) {
    return value >> 55 & 1 ? value | ~uint64_t{0} << possible_sizes(space).least : value;
}

// A kernel that was built for 52 bits uses fewer if the processor lacks them.
unsigned virtual_bits(StructReader &reader) {
    const auto unused = reader.info_number("NUMBER(TCR_EL1_T1SZ)");
    const uint64_t bits = unused ? 64 - *unused : reader.info_number("NUMBER(VA_BITS)").value_or(0);
    return std::ranges::count(address_sizes, bits) != 0 ? bits : 0;
}

std::optional<MemoryLayout> layout(StructReader &reader) {
    const unsigned bits = reader.info_number("NUMBER(VA_BITS)").value_or(0);
    const auto pages = reader.info_number("NUMBER(VMEMMAP_START)");
    if (bits == 0 || bits > most_bits || !pages)
        return std::nullopt;
    const auto memory_start = static_cast<int64_t>(reader.variable("memstart_addr"));
    return MemoryLayout{~uint64_t{0} << bits, *pages,
                        memory_start / static_cast<int64_t>(reader.page_size())};
}

} // namespace arm64
} // namespace

const Registered<Machine> arm64_machine({.architecture = Architecture::arm,
                                         .poison_base = 0xdead000000000000,
                                         .outside_kernel = arm64::outside_kernel,
                                         .fixed_range = arm64::fixed_range,
                                         .untagged = arm64::untagged,
                                         .virtual_bits = arm64::virtual_bits,
                                         .layout = arm64::layout});

} // namespace ksr
