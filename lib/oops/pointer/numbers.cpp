// SPDX-License-Identifier: MIT
#include "oops/pointer/numbers.hpp"

#include "base/error.hpp"
#include "core/answer.hpp"
#include "oops/pointer/errno_names.hpp"
#include "oops/pointer/poison.hpp"

namespace ksr {
namespace {

constexpr uint64_t max_errno = 4095;

Explanation error_pointer(uint64_t number, const Target &target) {
    const std::string_view name = errno_name(number, target.architecture);
    const std::string digits = std::to_string(number);
    Explanation found{KSYMRES_KIND_ERRNO,
                      "the error pointer ERR_PTR(-" + (name.empty() ? digits : std::string(name)) +
                          ')',
                      ", or the number -" + digits};
    found.add_count("errno", number);
    found.add_text("name", name);
    return found;
}

Explanation null_pointer(uint64_t offset, const Machine &machine) {
    constexpr uint64_t zero_size_pointer = 16;
    Explanation found{KSYMRES_KIND_NULL, "NULL"};
    if (offset != 0) {
        found.description += " + " + hex(offset);
        found.as_number = ", or the number " + std::to_string(offset);
    }
    if (offset == zero_size_pointer)
        found.description += ", or ZERO_SIZE_PTR from kmalloc(0)";
    if (const char *name = poison_pointer_name(offset); name && machine.poison_base == 0)
        found.description += std::string(", or ") + name;
    found.add_count("offset", offset);
    return found;
}

// The other ways to read what lies in user space.
void add_other_readings(Explanation &found, uint64_t value, const Target &target) {
    // No program may map below vm.mmap_min_addr, which is usually this.
    constexpr uint64_t usual_lowest_mapping = 0x10000;
    if (value < usual_lowest_mapping)
        found.description += ", or NULL + " + hex(value);
    if (const uint64_t negated = (uint64_t{1} << 32) - value; negated - 1 < max_errno)
        if (const std::string_view name = errno_name(negated, target.architecture); !name.empty())
            found.as_number +=
                ": as an int, -" + std::to_string(negated) + " or -" + std::string(name);
}

} // namespace

Finding explain_number(uint64_t value, const AddressSpace &space) {
    const Target &target = space.target;
    const Machine &machine = machine_of(target);
    if (value < page_size)
        return null_pointer(value, machine);
    const uint64_t all_ones = target.word_size == 4 ? UINT32_MAX : UINT64_MAX;
    if (all_ones - value < max_errno)
        return error_pointer(all_ones - value + 1, target);
    if (Finding poison = explain_poison(value, target))
        return poison;
    Finding found = machine.outside_kernel ? machine.outside_kernel(value, space) : Finding();
    if (found && found->kind == KSYMRES_KIND_USER)
        add_other_readings(*found, value, target);
    return found;
}

} // namespace ksr
