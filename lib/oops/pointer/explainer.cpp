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
    found.is_guess = symbol.flags & KSYMRES_SYMBOL_GUESSED;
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
    : kernel_(std::move(kernel)),
      machine_(machine_of(kernel_.target)), space_{kernel_.target, kernel_.virtual_bits} {}

void Explainer::explain(std::span<const uint64_t> values, const Visitor &visit) {
    constexpr size_t batch_size = 2048;
    finders_.clear();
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
    finders_.clear();
    return explain(value, kernel_.names ? kernel_.names->symbol_at(value) : Symbol{});
}

Explanation Explainer::explain(uint64_t value, const Symbol &symbol) {
    Finding found = symbol.name ? Finding() : explain_as_number(value);
    if (!found)
        found = explain_address(value, symbol);
    // An allocation at the address settles what the size of addresses left open.
    else if (found->depends_on_paging && value >> 63 != 0)
        found = search_allocators(value).value_or(*found);
    if (!found)
        return explain_unknown(value, symbol);
    if (found->kind == KSYMRES_KIND_NON_CANONICAL && machine_.untagged && kernel_.names) {
        const uint64_t bare = machine_.untagged(value, space_);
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
    if (!found || !found->depends_on_paging || std::exchange(paging_is_sought_, true))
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
    // Only its name says that it is one, and the name may be a guess.
    return symbol.flags & KSYMRES_SYMBOL_GUESSED
               ? describe_symbol(symbol)
               : describe_trampoline("bpf", address - symbol.offset, address, "", "");
}

Explanation Explainer::explain_unknown(uint64_t address, const Symbol &symbol) {
    // No allocator knows these pages by this address, whatever they now hold.
    if (const uint64_t start = reader_ ? reader_->address_of("__init_begin") : 0;
        start != 0 && Range::between(start, reader_->address_of("__init_end")).contains(address))
        return {KSYMRES_KIND_UNKNOWN, "in the kernel's init memory, which it frees after booting"};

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
    if (!reader_)
        return {KSYMRES_KIND_UNKNOWN, text};

    std::string searched, unread;
    for (const Finder &each : finders_) {
        std::string &list = each.has_searched ? searched : unread;
        list.append(list.empty() ? "" : ", ").append(each.subject);
    }
    if (!reader_->has_data_symbols())
        text += "; without CONFIG_KALLSYMS_ALL, not all of the kernel's records can be found";
    else if (!searched.empty())
        text += "; not found among: " + searched;
    if (!unread.empty())
        text += "; could not be searched: " + unread;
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
    const auto add = [&](const char *subject, auto make) {
        Finder &added = finders_.emplace_back(Finder{subject});
        try {
            added.finder = make(FinderInputs{*reader_, *kernel_.names, machine_});
        } catch (const Unreadable &) {
            // The others may still give a true, if plainer, answer.
        }
    };
    if (finders_.empty()) {
        // What one finds may lie within the memory of those after it.
        const bool stacks_are_areas =
            reader_->find_field("task_struct", "stack_vm_area").has_value();
        add("trampolines", make_trampoline_finder);
        add("per-CPU areas", make_per_cpu_finder);
        if (!stacks_are_areas)
            add("stacks", make_stack_finder);
        add("pages and slabs", make_page_finder);
        if (stacks_are_areas)
            add("stacks", make_stack_finder);
        add("vmalloc areas", make_vmalloc_finder);
    }
    for (Finder &each : finders_) {
        try {
            if (Finding found = each.finder ? each.finder->find(address) : Finding())
                return found;
            each.has_searched = each.finder != nullptr;
        } catch (const Unreadable &) {
            each.has_searched = false;
        }
    }
    return std::nullopt;
}

} // namespace ksr
