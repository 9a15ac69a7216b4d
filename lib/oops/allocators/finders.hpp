// SPDX-License-Identifier: MIT
//
// One finder for each kind of memory that the kernel keeps records of.
#pragma once

#include "oops/allocators/struct_reader.hpp"
#include "oops/arch/machine.hpp"
#include "oops/pointer/names.hpp"

#include <memory>

namespace ksr {

// It may keep what it has read, so it lasts for one call. Making or asking one may throw
// Unreadable.
class AllocationFinder {
public:
    virtual ~AllocationFinder() = default;
    virtual Finding find(uint64_t address) = 0;
};

struct FinderInputs {
    StructReader &reader;
    Names &names;
    const Machine &machine;
};

std::unique_ptr<AllocationFinder> make_trampoline_finder(const FinderInputs &inputs);
std::unique_ptr<AllocationFinder> make_per_cpu_finder(const FinderInputs &inputs);
std::unique_ptr<AllocationFinder> make_stack_finder(const FinderInputs &inputs);
std::unique_ptr<AllocationFinder> make_vmalloc_finder(const FinderInputs &inputs);
// Struct pages, and the direct map with its slabs.
std::unique_ptr<AllocationFinder> make_page_finder(const FinderInputs &inputs);

// Either name may be empty.
Explanation describe_trampoline(std::string_view type, uint64_t start, uint64_t address,
                                const std::string &target, const std::string &handler);

} // namespace ksr
