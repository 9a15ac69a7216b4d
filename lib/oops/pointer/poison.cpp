// SPDX-License-Identifier: MIT
#include "oops/pointer/poison.hpp"

#include <array>

namespace ksr {
namespace {

struct Poison {
    uint64_t value;
    const char *name;
    const char *meaning;
};

constexpr Poison list_next{0x100, "LIST_POISON1", "the next pointer of a deleted list entry"};
constexpr Poison list_previous{0x122, "LIST_POISON2", "the prev pointer of a deleted list entry"};

constexpr std::array pointers{
    list_next,
    list_previous,
    Poison{0x200, "LIST_POISON2", "the prev pointer of a deleted list entry, in older kernels"},
    Poison{0x40, "PP_SIGNATURE", "the mark of a page that belongs to a page pool"},
    Poison{0xf5, "VFS_PTR_POISON", "a pointer that the VFS has cleared"},
    Poison{0x300, "TIMER_ENTRY_STATIC", "the mark of a statically initialized timer"},
    Poison{0x400, "TAIL_MAPPING", "the mapping of a compound page's tail"},
    Poison{0x500, "MUTEX_POISON_WW_CTX", "a ww_mutex context that is not set"},
    Poison{0x800, "SKB_LIST_POISON_NEXT", "the next pointer of an skb that has left its list"},
    Poison{0x801, "NET_PTR_POISON", "a pointer that the network core has cleared"},
    Poison{0xd390, "STACK_DEPOT_POISON", "a stack depot pool that is not there"},
    Poison{0xeb9f, "BPF_PTR_POISON", "a placeholder of the BPF verifier"},
};

constexpr Poison freed{0x6b, "POISON_FREE", "read from a freed slab object"};
constexpr uint64_t end_of_freed = 0xa5;

constexpr std::array fill_bytes{
    freed,
    Poison{0x5a, "POISON_INUSE", "read from slab memory that is uninitialized, or is padding"},
    Poison{0xbb, "SLUB_RED_INACTIVE", "read from the red zone of a free slab object"},
    Poison{0xcc, "SLUB_RED_ACTIVE", "read from a slab object's red zone, or freed init memory"},
    Poison{0xaa, "PAGE_POISON", "read from a freed page, or an uninitialized variable"},
    Poison{0xa7, "POOL_POISON_FREED", "read from a freed block of a DMA pool"},
    Poison{0xa9, "POOL_POISON_ALLOCATED", "read from an uninitialized block of a DMA pool"},
};

// Code faults at a member of what the pointer points to, or of the struct around that.
constexpr int64_t largest_member_offset = 0x1000;

bool is_near(int64_t offset) {
    return offset > -largest_member_offset && offset < largest_member_offset;
}

Explanation describe(const Poison &poison, int64_t offset) {
    Explanation found{KSYMRES_KIND_POISON, poison.name};
    if (offset != 0)
        found.description += offset > 0 ? " + " + hex(offset) : " - " + hex(-offset);
    found.description += std::string(": ") + poison.meaning;
    found.add_text("name", poison.name);
    return found;
}

Finding explain_pointer(int64_t distance) {
    for (const Poison &poison : pointers)
        if (poison.value == static_cast<uint64_t>(distance))
            return describe(poison, 0);
    if (!is_near(distance))
        return std::nullopt;
    // Members are aligned, which tells the two of a list apart. It could still be a rarer one.
    const Poison &likely = distance % 4 == 0 ? list_next : list_previous;
    return Explanation{KSYMRES_KIND_POISON,
                       "a poison pointer with an offset, such as " +
                           describe(likely, distance - likely.value).description};
}

Finding explain_fill(uint64_t value, const Target &target) {
    const uint64_t every_byte = target.word_size == 4 ? 0x01010101 : 0x0101010101010101;
    for (const Poison &poison : fill_bytes) {
        const auto offset = static_cast<int64_t>(value - poison.value * every_byte);
        // Among 32-bit values, the neighbours of a pattern are good addresses.
        if (offset == 0 || (target.word_size == 8 && is_near(offset)))
            return describe(poison, offset);
    }
    const unsigned last_byte = target.byte_order == std::endian::big ? 0 : target.word_size * 8 - 8;
    if (value == (freed.value * every_byte ^ (freed.value ^ end_of_freed) << last_byte))
        return describe({0, freed.name, "read from the end of a freed slab object"}, 0);
    return std::nullopt;
}

} // namespace

Finding explain_poison(uint64_t value, const Target &target) {
    if (const uint64_t base = machine_of(target).poison_base)
        if (Finding found = explain_pointer(static_cast<int64_t>(value - base)))
            return found;
    return explain_fill(value, target);
}

const char *poison_pointer_name(uint64_t distance) {
    for (const Poison &poison : pointers)
        if (poison.value == distance)
            return poison.name;
    return nullptr;
}

} // namespace ksr
