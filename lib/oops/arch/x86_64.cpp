// SPDX-License-Identifier: MIT
//
// The ranges are those of the kernel's Documentation/arch/x86/x86_64/mm.rst.
#include "base/file.hpp"
#include "core/answer.hpp"
#include "oops/allocators/struct_reader.hpp"
#include "oops/arch/machine.hpp"

#include <array>

namespace ksr {
namespace {
namespace x86_64 {

constexpr unsigned four_levels = 48, five_levels = 57;
constexpr uint64_t poison_base = 0xdead000000000000;

bool is_canonical(uint64_t value, unsigned bits) {
    const int64_t top = static_cast<int64_t>(value) >> (bits - 1);
    return top == 0 || top == -1;
}

Finding outside_kernel(uint64_t value, const AddressSpace &space) {
    const bool is_high = value >> 63 != 0;
    if (is_canonical(value, space.virtual_bits ? space.virtual_bits : four_levels))
        return is_high ? Finding() : user_address();
    if (space.virtual_bits == 0 && is_canonical(value, five_levels))
        return depending_on_paging(
            {KSYMRES_KIND_UNKNOWN, std::string("non-canonical with 4-level paging, and a ") +
                                       (is_high ? "kernel" : "user-space") +
                                       " address with 5-level"});

    // KASAN checks a pointer's shadow first, so that is where a bad pointer faults.
    constexpr Range kasan_shadow{0xdffffc0000000000, uint64_t{1} << 61};
    const uint64_t shadowed = (value - kasan_shadow.start) * 8;
    Explanation found = non_canonical_address();
    if (kasan_shadow.contains(value) &&
        (shadowed >> 47 == 0 || shadowed >> 32 == poison_base >> 32))
        found.description += "; under KASAN, the shadow of " + hex(shadowed);
    return found;
}

Finding fixed_range(uint64_t address, const AddressSpace &) {
    struct Area {
        uint64_t first, last;
        const char *name;
    };
    static constexpr std::array areas{
        Area{0xfffffe0000000000, 0xfffffe7fffffffff,
             "the CPU entry area, which holds exception stacks and descriptor tables"},
        Area{0xffffffff80000000, 0xffffffff9fffffff, "the range of the kernel's image"},
        Area{0xffffffffa0000000, 0xffffffffbfffffff,
             "the range of the kernel's image or, with no KASLR, of modules"},
        Area{0xffffffffc0000000, 0xfffffffffeffffff, "the range of modules and BPF programs"},
        Area{0xffffffffff600000, 0xffffffffff600fff, "the vsyscall page"},
    };
    for (const Area &area : areas)
        if (address >= area.first && address <= area.last)
            return Explanation{KSYMRES_KIND_UNKNOWN, std::string("in ") + area.name};
    return std::nullopt;
}

unsigned virtual_bits(StructReader &reader) {
    const auto enabled = reader.info_number("NUMBER(pgtable_l5_enabled)");
    return !enabled ? 0 : *enabled ? five_levels : four_levels;
}

// The kernel clears the processor's flag unless it uses five levels.
unsigned running_virtual_bits() {
    const auto processors = try_read_file("/proc/cpuinfo");
    return !processors                                      ? 0
           : processors->find(" la57") != std::string::npos ? five_levels
                                                            : four_levels;
}

// Both start at a multiple of 1 GiB, so any struct page shows the start of a smaller array. The
// direct map is where the struct page of the caller's page table names the caller's mm_struct.
std::optional<MemoryLayout> layout_from_own_task(StructReader &reader) {
    constexpr uint64_t alignment = 1 << 30;
    const uint64_t frames = reader.hints.frame_count(), struct_size = reader.size_of("page");
    if (frames == 0 || frames * struct_size > alignment)
        return std::nullopt;
    const uint64_t task = reader.hints.own_task();
    const uint64_t stack = reader.read(task, reader.field("task_struct", "stack_vm_area"));
    const uint64_t pages =
        reader.word(reader.read(stack, reader.field("vm_struct", "pages"))) & -alignment;
    const uint64_t mm = reader.read(task, reader.field("task_struct", "mm"));
    const uint64_t table = reader.read(mm, reader.field("mm_struct", "pgd"));
    const Field owner =
        reader.field(reader.find_field("ptdesc", "pt_mm") ? "ptdesc" : "page", "pt_mm");

    std::vector<MemoryLayout> layouts;
    for (uint64_t start = table & -alignment; (table - start) / page_size < frames;
         start -= alignment) {
        try {
            if (reader.read(pages + (table - start) / page_size * struct_size, owner) == mm)
                layouts.push_back({start, pages, 0, frames});
        } catch (const Unreadable &) {
            // A hole has no struct pages.
        }
    }
    return layouts.size() == 1 ? std::optional(layouts[0]) : std::nullopt;
}

std::optional<MemoryLayout> layout(StructReader &reader) {
    if (reader.address_of("page_offset_base"))
        return MemoryLayout{reader.variable("page_offset_base"), reader.variable("vmemmap_base")};
    // They are constants in a kernel that has neither 5-level paging nor KASLR of memory.
    if (reader.has_data_symbols())
        return MemoryLayout{0xffff888000000000, 0xffffea0000000000};
    return layout_from_own_task(reader);
}

} // namespace x86_64
} // namespace

const Registered<Machine> x86_64_machine({.architecture = Architecture::x86,
                                          .poison_base = x86_64::poison_base,
                                          .outside_kernel = x86_64::outside_kernel,
                                          .fixed_range = x86_64::fixed_range,
                                          .virtual_bits = x86_64::virtual_bits,
                                          .running_virtual_bits = x86_64::running_virtual_bits,
                                          .layout = x86_64::layout});

} // namespace ksr
