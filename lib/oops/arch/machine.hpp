// SPDX-License-Identifier: MIT
//
// The address space of a 64-bit architecture. Each defines a Registered<Machine>.
#pragma once

#include "core/target.hpp"
#include "oops/arch/registered.hpp"
#include "oops/pointer/explanation.hpp"

namespace ksr {

class StructReader;

// The kernel in question, and what has been learnt of its paging.
struct AddressSpace {
    Target target;
    unsigned virtual_bits = 0; // zero if it is not known
};

// Where a kernel maps all of memory, and the struct page for each frame of it.
struct MemoryLayout {
    uint64_t direct_map;
    uint64_t pages;
    int64_t first_frame; // the one at the start of both; negative if they start below memory
    uint64_t frames = 0; // zero if the kernel's variables are to tell
};

struct Machine {
    Architecture architecture = Architecture::unknown;
    // CONFIG_ILLEGAL_POINTER_VALUE, which the kernel adds to its poison pointers.
    uint64_t poison_base = 0;

    // For a value that cannot be a kernel address. Null if any value can.
    Finding (*outside_kernel)(uint64_t value, const AddressSpace &) = nullptr;
    // For a kernel address in a range that is the same in every boot.
    Finding (*fixed_range)(uint64_t address, const AddressSpace &) = nullptr;
    // Removes what the processor ignores in a pointer, as far as the address size is known.
    uint64_t (*untagged)(uint64_t value, const AddressSpace &) = nullptr;

    unsigned (*virtual_bits)(StructReader &) = nullptr;
    // The same for the running kernel, with no privilege.
    unsigned (*running_virtual_bits)() = nullptr;
    std::optional<MemoryLayout> (*layout)(StructReader &) = nullptr;
};

const Machine &machine_of(const Target &target);

Explanation user_address();
Explanation non_canonical_address();
// For a value whose meaning depends on an address size that is not known.
Explanation depending_on_paging(Explanation found);

} // namespace ksr
