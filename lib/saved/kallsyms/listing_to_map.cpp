// SPDX-License-Identifier: MIT
//
// Decides which addresses the lines of a symbol list can name.
#include "core/target_of_symbols.hpp"
#include "saved/kallsyms/kallsyms_text.hpp"

#include <algorithm>

namespace ksr {
namespace {

// The JIT packs programs side by side in blocks of this size.
constexpr uint64_t bpf_pack_size = 2 << 20;

// Past a symbol that precedes a gap, nothing is known until the next one that is listed.
void cut_gaps(Image &core, std::vector<uint64_t> gaps, uint64_t slide) {
    std::ranges::sort(gaps);
    std::vector<Range> extents;
    for (Range rest : core.extents) {
        for (uint64_t gap : gaps) {
            gap += slide;
            if (!rest.contains(gap))
                continue;
            const size_t next = core.symbols.first_above(gap);
            extents.push_back(Range::between(rest.start, gap + 1));
            rest = Range::between(
                next < core.symbols.size() ? core.symbols.address(next) : rest.end(), rest.end());
        }
        extents.push_back(rest);
    }
    core.extents = std::move(extents);
}

// The text has no length for BPF code, and filters with no symbol lie between programs. The guess
// is that each runs to the next one in its pack, or else for one page.
void add_bpf_spans(KernelMap &map, const SymbolTable &programs) {
    for (size_t i = 0; i < programs.size(); ++i) {
        const uint64_t start = programs.address(i);
        const uint64_t distance = i + 1 < programs.size() ? programs.address(i + 1) - start : ~0ULL;
        map.spans.push_back({.reach = {start, distance < bpf_pack_size ? distance : page_size},
                             .start = start,
                             .status = KSYMRES_STATUS_BPF,
                             .name = programs.name(i),
                             .is_reach_guessed = true});
    }
}

// A list that starts the kernel's text but does not end it is incomplete. If its last line has no
// newline either, that line's name may be only the start of one.
void distrust_last_name(KernelMap &map, uint64_t address) {
    Image &core = map.images.front();
    if (map.identity.text_start == 0 || core.extents.empty() ||
        core.extents.back().end() != address + 1)
        return;
    --core.extents.back().size;
    map.spans.push_back({.reach = {address, UINT64_MAX - address},
                         .start = address,
                         .reason = "the list of symbols is cut short before _etext"});
}

} // namespace

KernelMap to_map(const Listing &listing, uint64_t slide) {
    KernelMap map;
    const auto first = std::ranges::find(listing.core, "_stext", &Row::name);
    const uint64_t text_start = first != listing.core.end() ? first->address : 0;
    map.identity.text_start = text_start != 0 ? text_start + slide : 0;
    const SymbolTable linked = SymbolTable::build(listing.core, text_start);
    map.images.push_back(Image::of_core(SymbolTable::adopt(linked.bytes(), text_start + slide)));
    map.identity.target = target_of_symbols(map.images.front().symbols, map.identity.text_start);
    if (!listing.gaps.empty())
        cut_gaps(map.images.front(), listing.gaps, slide);
    if (listing.unterminated)
        distrust_last_name(map, *listing.unterminated + slide);

    for (const auto &[module, rows, scattered] : listing.modules) {
        const Image &image = map.images.emplace_back(
            Image::of_module({.name = std::string(module)}, SymbolTable::build(rows, 0)));
        if (module == "bpf")
            add_bpf_spans(map, image.symbols);
        // These print as hex, and must not count towards the program before them.
        for (size_t i = 0; image.is_label() && module != "bpf" && i < rows.size(); ++i)
            map.spans.push_back({.reach = {rows[i].address, 0}, .start = rows[i].address});
    }
    return map;
}

} // namespace ksr
