// SPDX-License-Identifier: MIT
#include "oops/pointer/explainer.hpp"

#include "base/error.hpp"
#include "base/escape.hpp"
#include "oops/pointer/numbers.hpp"

#include <array>
#include <utility>

namespace ksr {
namespace {

bool is_freed(const Symbol &symbol) {
    return symbol.flags & KSYMRES_SYMBOL_FREED;
}

Explanation describe_symbol(const Symbol &symbol) {
    Explanation found{KSYMRES_KIND_SYMBOL, printable(symbol_text(symbol))};
    found.add_text("symbol", symbol.name);
    found.add_text("module", symbol.module ? symbol.module : "");
    found.add_count("offset", symbol.offset);
    if (has_size(symbol))
        found.add_count("size", symbol.size);
    return found;
}

} // namespace

const char *kind_name(unsigned kind) {
    static constexpr std::array names{
        "unknown", "symbol", "null",    "errno", "poison", "user",       "non-canonical",
        "per-cpu", "slab",   "vmalloc", "stack", "page",   "direct-map", "trampoline"};
    return kind < names.size() ? names[kind] : nullptr;
}

Explainer::Explainer(Kernel kernel)
    : kernel_(std::move(kernel)), machine_(machine_of(kernel_.target)), space_{kernel_.target} {}

void Explainer::explain(std::span<const uint64_t> values, const Visitor &visit) {
    constexpr size_t batch_size = 2048;
    finders_.reset();
    std::vector<Symbol> symbols;
    while (!values.empty()) {
        const auto batch = values.first(std::min(values.size(), batch_size));
        symbols.assign(batch.size(), {});
        if (kernel_.names)
            kernel_.names->resolve(batch, symbols);
        for (size_t i = 0; i < batch.size(); ++i)
            if (!visit(batch[i], explain(batch[i], symbols[i])))
                return;
        values = values.subspan(batch.size());
    }
}

Explanation Explainer::explain(uint64_t value) {
    finders_.reset();
    return explain(value, kernel_.names ? kernel_.names->symbol_at(value) : Symbol{});
}

Explanation Explainer::explain(uint64_t value, const Symbol &symbol) {
    Finding found = symbol.name ? Finding() : explain_as_number(value);
    if (!found)
        found = explain_address(value, symbol);
    if (!found)
        return explain_unknown(value, symbol);
    if (found->kind == KSYMRES_KIND_NON_CANONICAL && machine_.untagged && kernel_.names) {
        const uint64_t bare = machine_.untagged(value);
        if (!explain_as_number(bare))
            if (const Finding tagged = explain_address(bare, kernel_.names->symbol_at(bare)))
                found->description =
                    "non-canonical; without its tag or signature, " + tagged->description;
    }
    return std::move(*found);
}

Finding Explainer::explain_as_number(uint64_t value) {
    Finding found = explain_number(value, space_);
    // Few values depend on the size of the address space, so it is not learnt before one does.
    if (!found || found->kind != KSYMRES_KIND_UNKNOWN || std::exchange(paging_is_sought_, true))
        return found;
    if (kernel_.is_running && machine_.running_virtual_bits)
        space_.virtual_bits = machine_.running_virtual_bits();
    else if (machine_.virtual_bits && reader())
        space_.virtual_bits = machine_.virtual_bits(*reader_);
    return explain_number(value, space_);
}

Finding Explainer::explain_address(uint64_t address, const Symbol &symbol) {
    if (!symbol.name || is_freed(symbol)) {
        if (Finding found = search_allocators(address))
            return found;
        // What a fixed range suggests must not overrule records that do not have the address.
        Finding found = machine_.fixed_range ? machine_.fixed_range(address, space_) : Finding();
        return found && found->kind != KSYMRES_KIND_UNKNOWN && !reader_ ? found : Finding();
    }
    if (symbol.status != KSYMRES_STATUS_BPF ||
        !std::string_view(symbol.name).starts_with("bpf_trampoline_"))
        return describe_symbol(symbol);
    Finding found = search_allocators(address);
    if (found && found->kind == KSYMRES_KIND_TRAMPOLINE)
        return found;
    return describe_trampoline("bpf", address - symbol.offset, address, "", "");
}

Explanation Explainer::explain_unknown(uint64_t address, const Symbol &symbol) const {
    const Finding range = machine_.fixed_range ? machine_.fixed_range(address, space_) : Finding();
    std::string text = range && range->kind == KSYMRES_KIND_UNKNOWN
                           ? range->description
                           : "in the kernel's address space";
    if (symbol.name)
        text += ", where the freed init code " + printable(symbol_text(symbol)) + " was";
    else if (kernel_.names)
        text += ", but in no known symbol";
    if (!why_no_reader_.empty())
        text += "; the kernel's records are out of reach: " + why_no_reader_;
    else if (reader_)
        text += reader_->has_data_symbols()
                    ? " and no allocation that the kernel has on record"
                    : "; without CONFIG_KALLSYMS_ALL, not all of the kernel's records can be found";
    return {KSYMRES_KIND_UNKNOWN, text};
}

StructReader *Explainer::reader() {
    if (kernel_.open_reader && !std::exchange(reader_is_sought_, true)) {
        try {
            reader_ = kernel_.open_reader();
        } catch (const Error &error) {
            why_no_reader_ = error.what();
        }
    }
    return reader_.get();
}

Finding Explainer::search_allocators(uint64_t address) {
    if (!reader())
        return std::nullopt;
    if (!finders_) {
        finders_.emplace();
        // What one finds may lie within the memory of those after it.
        for (const auto make :
             {make_trampoline_finder, make_per_cpu_finder, make_direct_stack_finder,
              make_page_finder, make_vmalloc_stack_finder, make_vmalloc_finder}) {
            try {
                finders_->push_back(make({*reader_, *kernel_.names, machine_}));
            } catch (const Unreadable &) {
                // The others may still give a true, if plainer, answer.
            }
        }
    }
    for (const auto &finder : *finders_) {
        try {
            if (Finding found = finder->find(address))
                return found;
        } catch (const Unreadable &) {
            // As above.
        }
    }
    return std::nullopt;
}

} // namespace ksr
