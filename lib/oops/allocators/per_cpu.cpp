// SPDX-License-Identifier: MIT
//
// A CPU's copy of a per-CPU variable: of the core, of a module, or from alloc_percpu().
#include "oops/allocators/finders.hpp"

#include <algorithm>

namespace ksr {
namespace {

// Each reaches to the next. One with no name stands for a gap.
using Variables = std::map<uint64_t, std::string>;

// Addresses here are those of the symbols: a CPU's offset leads from one to that CPU's copy.
struct Area {
    Range range;
    std::string image;                  // empty for what is allocated at run time
    std::optional<Variables> variables; // read when first needed
};

class PerCpuFinder final : public AllocationFinder {
public:
    explicit PerCpuFinder(const FinderInputs &inputs)
        : reader_(inputs.reader), names_(inputs.names), cpus_(reader_.cpus()) {
        if (reader_.has_data_symbols()) {
            // The start is zero on x86-64 before Linux 6.15.
            const uint64_t start = reader_.address_of("__per_cpu_start");
            areas_.push_back({Range::between(start, reader_.require("__per_cpu_end")), "vmlinux"});
        } else {
            add_typed_variables();
        }
        try {
            add_modules();
        } catch (const Unreadable &) {
            // There is no support for modules, or one went away meanwhile.
        }
        try {
            add_chunks(reader_.variable("pcpu_base_addr") - areas_.front().range.start);
        } catch (const Unreadable &) {
            // The same for a chunk. Without KALLSYMS_ALL, none can be found.
        }
    }

    Finding find(uint64_t address) override {
        for (Area &area : areas_)
            for (const auto &[number, offset] : cpus_)
                if (area.range.contains(address - offset))
                    return describe(area, address - offset, number);
        return std::nullopt;
    }

private:
    // BTF has the offsets of most variables, and one that is exported shows where those start.
    void add_typed_variables() {
        const auto typed = reader_.types().per_cpu_variables();
        const auto known =
            std::ranges::find(typed, "kstat", [](const auto &each) { return each.first; });
        if (known == typed.end())
            throw Unreadable();
        const uint64_t start = reader_.require("kstat") - known->second.offset;
        Area area{{start, 0}, "vmlinux", Variables()};
        for (const auto &[name, place] : typed) {
            area.range.size = std::max<uint64_t>(area.range.size, place.offset + place.size);
            (*area.variables)[start + place.offset] = name;
            area.variables->emplace(start + place.offset + place.size, "");
        }
        areas_.push_back(std::move(area));
    }

    uint64_t module_list() {
        constexpr unsigned most_modules = 1 << 16;
        if (reader_.has_data_symbols())
            return reader_.require("modules");
        // A module points to itself. The one link of their ring that is in none is the head.
        const Field link = reader_.field("module", "list"),
                    itself = reader_.field("module", "mkobj.mod");
        uint64_t module = reader_.hints.any_module();
        for (unsigned i = 0; i < most_modules && reader_.read(module, itself) == module; ++i)
            module = reader_.word(module + link.offset) - link.offset;
        return module + link.offset;
    }

    void add_modules() {
        const auto member = [&](const char *name) { return reader_.field("module", name); };
        reader_.visit_list(module_list(), member("list"), [&](uint64_t module) {
            if (const uint64_t size = reader_.read(module, member("percpu_size")))
                areas_.push_back(
                    {{reader_.read(module, member("percpu")), size},
                     reader_.text(module + member("name").offset, member("name").size)});
        });
    }

    void add_chunks(uint64_t symbol_to_chunk) {
        constexpr uint32_t most_lists = 64;
        const auto member = [&](const char *name) { return reader_.field("pcpu_chunk", name); };
        const uint64_t lists = reader_.variable("pcpu_chunk_lists");
        for (uint32_t i = 0; i < std::min(reader_.int_variable("pcpu_nr_slots"), most_lists); ++i)
            reader_.visit_list(
                lists + i * reader_.size_of("list_head"), member("list"), [&](uint64_t chunk) {
                    // The first chunk shares its end pages with other memory.
                    const uint64_t base =
                        reader_.read(chunk, member("base_addr")) - symbol_to_chunk;
                    const uint64_t size =
                        reader_.read(chunk, member("nr_pages")) * reader_.page_size();
                    areas_.push_back(
                        {Range::between(base + reader_.read(chunk, member("start_offset")),
                                        base + size - reader_.read(chunk, member("end_offset")))});
                });
    }

    Explanation describe(Area &area, uint64_t address, unsigned cpu) {
        Explanation found{KSYMRES_KIND_PER_CPU, "CPU " + std::to_string(cpu) + "'s copy of "};
        found.add_count("cpu", cpu);
        if (area.image.empty()) {
            found.description += "per-CPU memory that is allocated at run time";
            return found;
        }
        const auto &variables = variables_of(area);
        if (auto next = variables.upper_bound(address);
            next != variables.begin() && !std::prev(next)->second.empty()) {
            const auto &[start, name] = *--next;
            found.description += "the per-CPU variable " + name + '+' + hex(address - start);
            found.add_text("symbol", name);
            found.add_count("offset", address - start);
        } else {
            found.description += "a per-CPU variable";
        }
        if (area.image != "vmlinux") {
            found.description += " [" + area.image + ']';
            found.add_text("module", area.image);
        }
        return found;
    }

    // %pS names none of these on some kernels, though the tables have them.
    const Variables &variables_of(Area &area) {
        if (!area.variables) {
            auto &variables = area.variables.emplace();
            names_.lookup(area.image + ":*", [&](const ksymres_entry &entry) {
                const std::string_view name = entry.name;
                if (area.range.contains(entry.address) && !name.starts_with("__per_cpu_start") &&
                    !name.starts_with("__per_cpu_hot_") && !name.starts_with('$') &&
                    !name.starts_with('.'))
                    variables.emplace(entry.address, name);
            });
        }
        return *area.variables;
    }

    StructReader &reader_;
    Names &names_;
    const std::vector<StructReader::Cpu> &cpus_;
    std::vector<Area> areas_; // a module's area comes before the chunk that holds it
};

} // namespace

std::unique_ptr<AllocationFinder> make_per_cpu_finder(const FinderInputs &inputs) {
    return std::make_unique<PerCpuFinder>(inputs);
}

} // namespace ksr
