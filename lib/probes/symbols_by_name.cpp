// SPDX-License-Identifier: MIT
#include "probes/symbols_by_name.hpp"

#include "base/error.hpp"
#include "probes/name_filter.hpp"

#include <algorithm>

namespace ksr {
namespace {

ListedSymbol listed_at(const Image &image, size_t index) {
    const SymbolTable &table = image.symbols;
    return {&image, table.address(index), table.name(index), table.type(index)};
}

} // namespace

Answer ListedSymbol::answer() const {
    for (const Range extent : image->extents)
        if (extent.contains(address))
            return image->find(address, extent);
    return {};
}

SymbolsByName::SymbolsByName(KernelMap map) : map_(std::move(map)) {
    std::erase_if(map_.images, [](const Image &image) { return image.is_label(); });
    if (map_.images.empty() || !map_.images.front().is_core())
        throw Error(ENODATA, "the kernel lists no symbols of its own");
    SymbolTable &core = map_.images.front().symbols;
    core = core.with_name_order();
}

std::vector<ListedSymbol> SymbolsByName::all_in_core(std::string_view stem) const {
    const Image &core = map_.images.front();
    std::vector<ListedSymbol> found;
    for (const char end : {'\0', '.'})
        for (const uint32_t index : core.symbols.starting_with(std::string(stem) + end))
            found.push_back(listed_at(core, index));
    return found;
}

void SymbolsByName::gather(std::span<const std::string_view> stems) {
    decltype(groups_) added;
    NameFilter filter;
    for (const std::string_view stem : stems) {
        if (!groups_.contains(stem) && !added.contains(stem)) {
            added.emplace(stem, all_in_core(stem));
            filter.add(stem);
        }
    }
    if (added.empty())
        return;
    for (const Image &image : std::span(map_.images).subspan(1)) {
        for (size_t i = 0; i < image.symbols.size(); ++i) {
            const char *name = image.symbols.name(i);
            if (!filter.may_contain(name))
                continue;
            // A live patch also lists the symbols that it only refers to.
            const auto group = added.find(stem_of(name));
            if (group != added.end() && (image.symbols.type(i) | 0x20) != 'u')
                group->second.push_back(listed_at(image, i));
        }
    }
    for (auto &[stem, group] : added)
        std::ranges::sort(group, is_listed_before);
    groups_.merge(added);
}

const std::vector<ListedSymbol> &SymbolsByName::with_stem(std::string_view stem) {
    if (!groups_.contains(stem))
        gather({&stem, 1});
    return groups_.at(stem);
}

const ListedSymbol *SymbolsByName::first_named(std::string_view name, const Image *image) {
    for (const ListedSymbol &each : with_stem(stem_of(name)))
        if (each.name == name && (!image || each.image == image))
            return &each;
    return nullptr;
}

size_t SymbolsByName::count_named(std::string_view name, const Image *image) {
    return std::ranges::count_if(with_stem(stem_of(name)), [&](const ListedSymbol &each) {
        return each.name == name && (!image || each.image == image);
    });
}

std::optional<ListedSymbol> SymbolsByName::in_core(std::string_view stem) const {
    const std::vector<ListedSymbol> found = all_in_core(stem);
    return found.empty() ? std::nullopt : std::optional(found.front());
}

uint64_t SymbolsByName::core_address(std::string_view stem) const {
    const std::optional<ListedSymbol> found = in_core(stem);
    return found ? found->address : 0;
}

Range SymbolsByName::core_section(std::string_view first, std::string_view last) const {
    const uint64_t start = core_address(first);
    return start != 0 ? Range::between(start, core_address(last)) : Range{};
}

} // namespace ksr
