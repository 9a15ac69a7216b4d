// SPDX-License-Identifier: MIT
#include "live/core_index.hpp"

#include "base/cache.hpp"
#include "core/pick_names.hpp"
#include "host/host.hpp"
#include "kernel/packed_kallsyms.hpp"

#include <algorithm>

namespace ksr {
namespace {

// An index of version 1 may be incomplete.
std::string index_name() {
    const std::string build_id = kernel_build_id();
    return build_id.empty() ? "" : build_id + ".symbols2";
}

bool lists(const SymbolTable &table, std::string_view name) {
    return std::ranges::any_of(table.starting_with(name),
                               [&](uint32_t index) { return table.name(index) == name; });
}

bool reaches_end_of_kernel(const SymbolTable &table) {
    return lists(table, "_stext") && lists(table, "_etext") && lists(table, "_einittext") &&
           lists(table, "init_task") == lists(table, "_end");
}

} // namespace

bool CoreIndex::load() {
    if (core_ || !chain_.may_use_index() || std::exchange(looked_in_cache_, true))
        return core_.has_value();
    const std::string name = index_name();
    std::optional<Bytes> bytes = name.empty() ? std::nullopt : load_cached(name);
    if (!bytes)
        return false;
    const uint64_t text_start = chain_.core().text_start();
    try {
        return adopt(Image::of_core(SymbolTable::adopt(std::move(*bytes), text_start)));
    } catch (const Error &) {
        return false; // it will be built again
    }
}

const Image &CoreIndex::load_or_build() {
    if (!chain_.may_use_index())
        return chain_.file().core();
    if (load())
        return *core_;
    if (const std::optional<Image> copied = read_from_memory({}); !copied || !adopt(*copied)) {
        Image listed = chain_.file().core();
        listed.symbols = listed.symbols.with_name_order();
        // Even so, a listing is what /proc/kallsyms has.
        if (!adopt(listed))
            return core_.emplace(std::move(listed));
    }
    if (const std::string name = index_name(); !name.empty())
        store_cached(name, std::string(core_->symbols.bytes().view));
    return *core_;
}

std::optional<Image> CoreIndex::pick_from_cache(std::string_view prefix) {
    const std::string name = chain_.may_use_index() ? index_name() : "";
    std::optional<PagedBytes> index = name.empty() ? std::nullopt : open_cached(name);
    if (!index)
        return std::nullopt;
    const uint64_t text_start = chain_.core().text_start();
    try {
        std::optional<SymbolTable> names = pick_names(*index, text_start, prefix);
        return names ? std::optional(Image{.symbols = std::move(*names)}) : std::nullopt;
    } catch (const Error &) {
        return std::nullopt;
    }
}

Image CoreIndex::for_names(std::string_view prefix) {
    if (!prefix.empty() && !core_)
        if (std::optional<Image> part = pick_from_cache(prefix))
            return std::move(*part);
    if (!prefix.empty() && !load())
        if (std::optional<Image> part = read_from_memory(prefix))
            return std::move(*part);
    return load_or_build();
}

std::optional<Image> CoreIndex::read_from_memory(std::string_view prefix) try {
    BpfMemory *memory = chain_.memory();
    if (!memory)
        return std::nullopt;
    const UnpackedKallsyms table =
        read_kallsyms(*memory, memory->vmcoreinfo(), running_target(), prefix);
    return Image::of_core(
        SymbolTable::build(table.rows, memory->address_of("_stext")).with_name_order());
} catch (const Error &) {
    return std::nullopt;
}

// Keeps the table if it passes its check.
bool CoreIndex::adopt(const Image &core) {
    CoreBackend &backend = chain_.core();
    const bool has_sprint = !backend.needs_core_table();
    if (has_sprint && kernel_is_built_by_clang())
        suffix_rule_ = SuffixRule(core, [&](uint64_t address) {
            return backend.can_name(address) ? backend.resolve_one(address).name : "";
        });
    Image printed = suffix_rule_.apply(core);
    contradicts_kernel_ = has_sprint && !matches_kernel(printed);
    if (contradicts_kernel_ || !reaches_end_of_kernel(core.symbols))
        return false;
    core_ = core;
    printed_ = std::move(printed);
    return true;
}

// At addresses all through the text.
bool CoreIndex::matches_kernel(const Image &core) {
    if (core.extents.empty())
        return false;
    constexpr size_t sample_count = 32;
    const Range text = core.extents.front();
    std::vector<uint64_t> addresses;
    for (size_t i = 0; i < sample_count; ++i)
        if (const uint64_t address = text.start + text.size / sample_count * i;
            chain_.core().can_name(address))
            addresses.push_back(address);
    std::vector<Answer> kernels(addresses.size());
    chain_.core().resolve(addresses, kernels);
    return !addresses.empty() &&
           std::ranges::equal(addresses, kernels, [&](uint64_t address, const Answer &theirs) {
               const Answer ours = core.find(address, text);
               return ours.name == theirs.name && ours.start == theirs.start &&
                      ours.size == theirs.size;
           });
}

} // namespace ksr
