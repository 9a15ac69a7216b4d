// SPDX-License-Identifier: MIT
//
// The ranges are those of the kernel's arch/arm64/include/asm/memory.h.
#include "core/answer.hpp"
#include "oops/allocators/struct_reader.hpp"
#include "oops/arch/machine.hpp"

namespace ksr {
namespace {
namespace arm64 {

constexpr unsigned usual_bits = 48, most_bits = 52;

Finding outside_kernel(uint64_t value, const AddressSpace &space) {
    const unsigned bits = space.virtual_bits ? space.virtual_bits : usual_bits;
    if (~value >> bits == 0)
        return std::nullopt;
    if (value >> bits == 0)
        return user_address();
    if (space.virtual_bits == 0 && (value >> most_bits == 0 || ~value >> most_bits == 0))
        return Explanation{KSYMRES_KIND_UNKNOWN, "an address only if they have 52 bits"};
    Explanation found = non_canonical_address();
    if (const uint64_t below_tag = value << 8 >> 8; below_tag != 0 && below_tag >> bits == 0)
        found.description = "non-canonical, unless it is a user-space address with a tag";
    return found;
}

// The place of the kernel's text shows the size of its address space, and that it has the layout of
// Linux 5.4 or later. KASAN's shadow may take the last quarter of the direct map's half.
Finding fixed_range(uint64_t address, const AddressSpace &space) {
    if (Range::between(0xffff800000000000, 0xfffff00000000000).contains(space.target.text_start) &&
        Range::between(0xffff000000000000, 0xffff600000000000).contains(address))
        return Explanation{KSYMRES_KIND_DIRECT_MAP, "in the direct map: a slab object or a page"};
    return std::nullopt;
}

// A tag or a signature takes the bits above the address, but for bit 55, which marks the kernel's.
uint64_t untagged(uint64_t value) {
    return value >> 55 & 1 ? value | ~uint64_t{0} << usual_bits : value;
}

unsigned virtual_bits(StructReader &reader) {
    return reader.info_number("NUMBER(VA_BITS)").value_or(0);
}

std::optional<MemoryLayout> layout(StructReader &reader) {
    const unsigned bits = virtual_bits(reader);
    const auto pages = reader.info_number("NUMBER(VMEMMAP_START)");
    if (bits == 0 || bits > most_bits || !pages)
        return std::nullopt;
    const auto memory_start = static_cast<int64_t>(reader.variable("memstart_addr"));
    return MemoryLayout{~uint64_t{0} << bits, *pages,
                        memory_start / static_cast<int64_t>(reader.page_size())};
}

} // namespace arm64
} // namespace

const Machine arm64_machine{.poison_base = 0xdead000000000000,
                            .outside_kernel = arm64::outside_kernel,
                            .fixed_range = arm64::fixed_range,
                            .untagged = arm64::untagged,
                            .virtual_bits = arm64::virtual_bits,
                            .layout = arm64::layout};

} // namespace ksr
