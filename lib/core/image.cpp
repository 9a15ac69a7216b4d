// SPDX-License-Identifier: MIT
#include "core/kernel_map.hpp"

#include <algorithm>

namespace ksr {
namespace {

// Markers for disassemblers, which the kernel lists for a module but never prints for an address.
bool is_mapping_symbol(const char *name) {
    return name[0] == '$' || (name[0] == '.' && name[1] == 'L') ||
           (name[0] == 'L' && name[1] == '0' && name[2] != '\0' && name[2] <= ' ');
}

// The text that goes with an address: the init text for one in an init region.
Range text_for(const Module &module, uint64_t address) {
    const bool is_init = std::ranges::any_of(module.regions, [&](const Region &region) {
        return region.kind >= KSYMRES_REGION_INIT_TEXT && region.range.contains(address);
    });
    const auto text = std::ranges::find(
        module.regions, is_init ? KSYMRES_REGION_INIT_TEXT : KSYMRES_REGION_TEXT, &Region::kind);
    return text != module.regions.end() ? text->range : Range{};
}

bool is_weak(char type) {
    return (type | 0x20) == 'w' || (type | 0x20) == 'v';
}

// Whether two neighbours in a module must lie in one region. Two of type d need not: one may be
// read-only after init.
bool share_region(char a, char b) {
    const auto both = [&](char type) { return (a | 0x20) == type && (b | 0x20) == type; };
    return (is_text_type(a) && is_text_type(b)) || both('r') || both('b');
}

// Since Linux 6.4 the regions of modules interleave, so only the pages that hold a symbol, and
// those between two symbols of one region, are certain.
std::vector<Range> infer_extents(const SymbolTable &symbols) {
    // Only a live patch keeps its undefined symbols, and the weak ones among them look like its
    // own. It also keeps those of its init text, so two of one type may lie far apart.
    constexpr uint64_t longest_patched_function = 64 << 10;
    bool is_live_patch = false;
    for (size_t i = 0; i < symbols.size(); ++i)
        is_live_patch |= (symbols.type(i) | 0x20) == 'u';

    std::vector<Range> extents;
    char previous = 0;
    for (size_t i = 0; i < symbols.size(); ++i) {
        const char type = symbols.type(i);
        if (!is_in_module_memory(type) || (is_live_patch && is_weak(type)))
            continue;
        const Range page = page_of(symbols.address(i));
        const auto continues = [&](Range last) {
            return page.start <= last.end() ||
                   (share_region(previous, type) &&
                    (!is_live_patch || page.start - last.end() < longest_patched_function));
        };
        if (!extents.empty() && continues(extents.back()))
            extents.back().size = page.end() - extents.back().start;
        else
            extents.push_back(page);
        previous = type;
    }
    return extents;
}

// Some 32-bit ARM kernels list _einittext but not _sinittext. The init text is then the run of
// functions that ends there.
Range init_text_ending_at(const SymbolTable &table, uint64_t end, Range text) {
    constexpr uint64_t longest_function = 1 << 20;
    uint64_t start = end;
    for (size_t i = table.first_above(end - 1); i-- > table.absolute_count();) {
        const uint64_t address = table.address(i);
        if (!is_text_type(table.type(i)) || start - address > longest_function ||
            (address <= text.end() && end > text.start))
            break;
        start = address;
    }
    return Range::between(start, end);
}

} // namespace

Image Image::of_core(SymbolTable symbols) {
    Image core{.symbols = std::move(symbols)};
    const SymbolTable &table = core.symbols;
    const std::vector<uint32_t> starts = table.starting_with("_s");
    const std::vector<uint32_t> ends = table.starting_with("_e");
    const auto marker = [&](const std::vector<uint32_t> &among, std::string_view name) {
        const auto found =
            std::ranges::find(among, name, [&](uint32_t i) { return table.name(i); });
        return found != among.end() ? std::optional(table.address(*found)) : std::nullopt;
    };
    const auto add_section = [&](const char *first, const char *last) {
        const auto start = marker(starts, first);
        const auto end = start ? marker(ends, last) : std::nullopt;
        if (end)
            core.extents.push_back(Range::between(*start, *end));
        return end.has_value();
    };
    // Only a kernel with KALLSYMS_ALL lists _end, and only it names data.
    if (add_section("_stext", "_end") || add_section("_stext", "_etext")) {
        const Range first = core.extents.front();
        if (const auto end = marker(ends, "_einittext")) {
            const auto start = marker(starts, "_sinittext");
            const Range init =
                start ? Range::between(*start, *end) : init_text_ending_at(table, *end, first);
            if (init.size != 0 && !first.contains(init.start))
                core.extents.push_back(init);
        }
        // Some architectures put init text below _stext.
        std::ranges::sort(core.extents, {}, &Range::start);
    } else if (table.absolute_count() < table.size()) {
        // An excerpt: nothing tells how far its last symbol goes.
        core.extents.push_back(Range::between(table.address(table.absolute_count()),
                                              table.address(table.size() - 1) + 1));
    }
    return core;
}

Image Image::of_module(Module module, SymbolTable symbols) {
    Image image{.module = std::move(module), .symbols = std::move(symbols)};
    if (image.is_label())
        return image;
    for (const Region &region : image.module.regions)
        if (region.range.size != 0)
            image.extents.push_back(region.range);
    if (image.extents.empty())
        image.extents = infer_extents(image.symbols);
    return image;
}

std::unique_ptr<const BucketTable> Image::to_buckets() const {
    if (!is_core() || extents.empty())
        return nullptr;
    const Range window{extents.front().start, BucketTable::widest};
    auto table = std::make_unique<BucketTable>(window.start, symbols.size(),
                                               symbols.bytes().view.data(), symbols.bytes().owner);
    uint64_t covered = window.start;
    for (const Range extent : extents) {
        size_t first = symbols.first_above(extent.start - 1);
        for (size_t next = first + 1; next < symbols.size(); ++next) {
            const Range symbol = Range::between(symbols.address(first), symbols.address(next));
            if (symbol.size == 0) // an alias
                continue;
            if (symbol.start < covered || !extent.contains(symbol.start) ||
                !extent.contains(symbol.end() - 1) || !window.contains(symbol.end()))
                break;
            table->add(symbol, symbols.name(std::exchange(first, next)));
            covered = symbol.end();
        }
    }
    return table;
}

Answer Image::find(uint64_t address, Range extent) const {
    const auto counts = [&](size_t index) {
        return is_core() || !is_mapping_symbol(symbols.name(index));
    };
    size_t next = symbols.first_above(address);
    size_t best = symbols.size();
    for (size_t i = next; i-- > 0;) {
        if (best != symbols.size() && symbols.address(i) != symbols.address(best))
            break;
        if (counts(i))
            best = i;
    }
    if (best == symbols.size())
        return {};
    while (next < symbols.size() && !counts(next))
        ++next;

    const uint64_t start = symbols.address(best);
    const uint64_t following = next < symbols.size() ? symbols.address(next) : UINT64_MAX;
    if (start < extent.start && data_rule != DataRule::whole_module)
        return {};
    // Only a forged snapshot can be out of order.
    if (start > address || following <= address)
        return {};
    Answer answer{.status = is_core() ? KSYMRES_STATUS_CORE : KSYMRES_STATUS_MODULE,
                  .name = symbols.name(best),
                  .module = module.name,
                  .start = start,
                  .reach = Range::between(start, following).clipped_to(extent),
                  .lifetime = Lifetime::forever};
    const Range text = text_for(module, address);
    if (data_rule == DataRule::whole_module || text.contains(address)) {
        answer.size = std::min(following, text.end()) - start;
    } else if (data_rule == DataRule::own_region) {
        answer.size = std::min(following, extent.end()) - start;
    } else if (following <= extent.end() && next < symbols.size()) {
        if (is_core() || (is_text_type(symbols.type(best)) && is_text_type(symbols.type(next))))
            answer.size = following - start;
    }
    return answer;
}

} // namespace ksr
