// SPDX-License-Identifier: MIT
#include "served/ftrace_text.hpp"

#include "base/words.hpp"
#include "kernel/ftrace_records.hpp"

#include <algorithm>

namespace ksr {
namespace {

class FtraceLines {
public:
    FtraceLines(RunningKernel &kernel, bool with_addresses)
        : kernel_(kernel), reader_(kernel.address_of("ftrace_pages_start"), kernel.btf()),
          with_addresses_(with_addresses) {}

    const FtraceReader &reader() const { return reader_; }

    void put(Output &output, std::span<const FtracePage> pages, const Image &image) const {
        for (const FtracePage &page : pages)
            for (const FtraceRecord &record : reader_.records(kernel_, page))
                put_line(output, record, image);
    }

private:
    void put_line(Output &output, const FtraceRecord &record, const Image &image) const {
        const auto extent = std::ranges::find_if(
            image.extents, [&](Range each) { return each.contains(record.address); });
        const Answer function =
            extent != image.extents.end() ? image.find(record.address, *extent) : Answer{};
        // Some kernels cut this suffix off, and some do not.
        if (function.name.empty() || words::contains(function.name, ".llvm."))
            throw Error(ENOTSUP, "the name of one of ftrace's records is not certain");
        if (with_addresses_) {
            output.put_hex(record.address);
            output.put(' ');
        }
        if (record.disabled) {
            output.put(invalid_record_name);
            output.put_decimal(record.address - function.start);
        } else {
            output.put(function.name);
        }
        if (!image.is_core()) {
            output.put(" [");
            output.put(image.module.name);
            output.put(']');
        }
        output.put('\n');
    }

    RunningKernel &kernel_;
    FtraceReader reader_;
    bool with_addresses_;
};

// The number of modules, for an address of the core.
size_t owner_of(uint64_t address, const std::vector<ModuleInMemory> &modules) {
    const auto holds = [&](const ModuleInMemory &module) {
        return std::ranges::any_of(module.module.regions, [&](const Region &region) {
            return region.range.contains(address);
        });
    };
    return std::ranges::find_if(modules, holds) - modules.begin();
}

} // namespace

void write_ftrace_list(TextWriter &text, RunningKernel &kernel, const ModuleSet &set,
                       bool with_addresses) {
    const FtraceLines lines(kernel, with_addresses);
    const std::vector<ModuleInMemory> &modules = kernel.modules(set);
    const std::vector<FtracePage> pages = lines.reader().pages(kernel);
    for (auto first = pages.begin(); first != pages.end();) {
        const size_t owner = owner_of(first->first_address, modules);
        const auto last = std::find_if(first, pages.end(), [&](const FtracePage &page) {
            return owner_of(page.first_address, modules) != owner;
        });
        const bool is_core = owner == modules.size();
        if (is_core != (first == pages.begin()))
            throw ModulesChanging();
        text.add(is_core ? set.core_key : set.modules[owner].key, [&](Output &output) {
            lines.put(output, {first, last},
                      is_core ? Image::of_core(SymbolTable::build(kernel.core_symbols(),
                                                                  kernel.address_of("_stext")))
                              : kernel.image_of(modules[owner]));
        });
        first = last;
    }
}

} // namespace ksr
