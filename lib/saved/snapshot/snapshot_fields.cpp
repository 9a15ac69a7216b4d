// SPDX-License-Identifier: MIT
#include "saved/snapshot/snapshot_fields.hpp"

#include "core/target_of_symbols.hpp"

#include <algorithm>

namespace ksr {
namespace {

// Stands in place of a size that is not known. Releases before 0.3 always wrote zero.
enum ReachProof : uint64_t { reach_unstated, reach_proven, reach_guessed };

Span read_span_and_proof(FieldReader &in, uint64_t &proof) {
    Span span{.reach = in.range(), .start = in.number()};
    const bool has_size = in.number() != 0;
    const uint64_t size = in.number();
    span.size = has_size ? std::optional(size) : std::nullopt;
    span.status = in.choice(KSYMRES_STATUS_BPF);
    span.name = in.text();
    span.module = in.text();
    if (span.name.empty() != (span.status == KSYMRES_STATUS_UNKNOWN) ||
        (span.module.empty() && span.status == KSYMRES_STATUS_MODULE))
        throw Error(EBADMSG, "a symbol has no name or no module");
    proof = has_size || span.status != KSYMRES_STATUS_BPF ? reach_proven : size;
    span.is_reach_guessed = proof == reach_guessed;
    return span;
}

// An older release took BPF code of unknown length to reach the next symbol, or else one page. Any
// other reach came from bpf(). A snapshot of hits lacks the next symbol, and so cannot show that.
void mark_guessed_reaches(KernelMap &map, const std::vector<uint64_t> &proofs) {
    const bool is_whole = !map.images.empty() && !map.images.front().extents.empty();
    std::vector<uint64_t> starts(map.spans.size());
    std::ranges::transform(map.spans, starts.begin(), &Span::start);
    std::ranges::sort(starts);
    for (size_t i = 0; i < proofs.size(); ++i)
        if (Span &span = map.spans[i]; proofs[i] == reach_unstated)
            span.is_reach_guessed = !is_whole || span.reach.size == page_size ||
                                    std::ranges::binary_search(starts, span.reach.end());
}

} // namespace

void write_image(FieldWriter &out, const Image &image) {
    out.text(image.module.name);
    out.text(image.module.build_id);
    out.number(image.module.complete);
    out.list(image.module.regions, [&](const Region &region) {
        out.number(region.kind);
        out.range(region.range);
    });
    out.list(image.extents, [&](Range extent) { out.range(extent); });
    out.number(static_cast<uint64_t>(image.data_rule));
    out.number(image.symbols.base());
    out.text(image.symbols.bytes().view);
}

Image read_image(FieldReader &in) {
    Image image;
    image.module.name = in.text();
    image.module.build_id = in.text();
    image.module.complete = in.number() != 0;
    image.module.regions = in.list([&] {
        return Region{in.choice(KSYMRES_REGION_INIT_RODATA), in.range()};
    });
    image.extents = in.list([&] { return in.range(); });
    image.data_rule = in.choice(DataRule::own_region);
    const uint64_t base = in.number();
    image.symbols = SymbolTable::adopt(in.blob(), base);
    return image;
}

void write_span(FieldWriter &out, const Span &span) {
    out.range(span.reach);
    out.number(span.start);
    out.number(span.size.has_value());
    out.number(span.size.value_or(span.status != KSYMRES_STATUS_BPF ? reach_unstated
                                  : span.is_reach_guessed           ? reach_guessed
                                                                    : reach_proven));
    out.number(span.status);
    out.text(span.name);
    out.text(span.module);
}

Span read_span(FieldReader &in) {
    uint64_t proof = 0;
    return read_span_and_proof(in, proof);
}

void write_map(FieldWriter &out, const KernelMap &map) {
    out.text(map.identity.release);
    out.text(map.identity.build_id);
    out.text(map.identity.boot_id);
    out.number(map.identity.text_start);
    out.list(map.images, [&](const Image &image) { write_image(out, image); });
    out.list(map.spans, [&](const Span &span) { write_span(out, span); });
}

KernelMap read_map(FieldReader &in) {
    std::vector<uint64_t> proofs;
    KernelMap map{.identity = {in.text(), in.text(), in.text(), in.number()},
                  .images = in.list([&] { return read_image(in); }),
                  .spans = in.list([&] { return read_span_and_proof(in, proofs.emplace_back()); })};
    mark_guessed_reaches(map, proofs);
    map.identity.target = target_of_symbols(
        map.images.empty() ? SymbolTable() : map.images.front().symbols, map.identity.text_start);
    return map;
}

} // namespace ksr
