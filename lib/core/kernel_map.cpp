// SPDX-License-Identifier: MIT
#include "core/kernel_map.hpp"

#include "core/spans.hpp"

#include <algorithm>

namespace ksr {
namespace {

bool overlaps_core(const KernelMap &map, Range range) {
    return !map.images.empty() && map.images.front().is_core() &&
           std::ranges::any_of(map.images.front().extents,
                               [&](Range each) { return each.clipped_to(range).size != 0; });
}

// Older snapshots give a module the page of each symbol that it lists, whoever holds that page.
bool lies_in_core(const KernelMap &map, const Image &module, Range extent) {
    if (!overlaps_core(map, extent))
        return false;
    const SymbolTable &symbols = module.symbols;
    for (size_t i = symbols.first_above(extent.start - 1);
         i < symbols.size() && extent.contains(symbols.address(i)); ++i)
        if (is_in_module_memory(symbols.type(i)))
            return false;
    return true;
}

} // namespace

std::vector<Module> KernelMap::modules(std::string_view name) const {
    std::vector<Module> found;
    for (const Image &image : images)
        if (!image.is_core() && !image.is_label() && (name.empty() || image.module.name == name))
            found.push_back(image.module);
    return found;
}

void set_bpf_code(KernelMap &map, std::vector<Span> code) {
    std::vector<Row> rows;
    rows.reserve(code.size());
    for (const Span &span : code)
        rows.push_back({span.start, span.name, 't'});
    map.images.push_back(Image::of_module({.name = "bpf"}, SymbolTable::build(rows, 0)));
    map.spans = std::move(code);
}

MapFinder::MapFinder(const KernelMap &map) {
    for (const Image &image : map.images)
        for (const Range extent : image.extents)
            if (image.is_core() || !lies_in_core(map, image, extent))
                places_.push_back({extent, &image, nullptr});
    // powerpc keeps a page of kprobe slots in the core's text, whose names %pS prefers.
    for (const Span &span : map.spans)
        if (span.reach.size != 0 || !overlaps_core(map, {span.reach.start, 1}))
            places_.push_back({span.reach, nullptr, &span});
    std::ranges::stable_sort(places_, {}, [](const Place &place) { return place.range.start; });
    // An inferred extent ends where something else begins.
    for (size_t i = 0; i < places_.size(); ++i) {
        Range &range = places_[i].range;
        const uint64_t limit = i + 1 < places_.size() ? places_[i + 1].range.start : UINT64_MAX;
        range.size = std::min(range.size, limit - range.start);
    }
}

Answer MapFinder::find(uint64_t address) const {
    const auto above = std::ranges::upper_bound(
        places_, address, {}, [](const Place &place) { return place.range.start; });
    if (above == places_.begin() || !above[-1].range.contains(address))
        return {};
    const auto &[range, image, span] = above[-1];
    if (image)
        return image->find(address, range);
    Answer answer = answer_of(*span, range);
    if (span->is_reach_guessed) {
        answer.guessed = address != span->start;
        answer.reason =
            answer.guessed ? "the length of the BPF code before it is not known" : nullptr;
        answer.reach =
            answer.guessed ? Range::between(span->start + 1, range.end()) : Range{address, 1};
    }
    return answer;
}

} // namespace ksr
