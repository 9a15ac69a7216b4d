// SPDX-License-Identifier: MIT
#include "saved/snapshot/snapshot_fields.hpp"

#include "core/target_of_symbols.hpp"

namespace ksr {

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
    out.optional(span.size);
    out.number(span.status);
    out.text(span.name);
    out.text(span.module);
}

Span read_span(FieldReader &in) {
    Span span{in.range(), in.number(), in.optional(), in.choice(KSYMRES_STATUS_BPF),
              in.text(),  in.text()};
    if (span.name.empty() != (span.status == KSYMRES_STATUS_UNKNOWN) ||
        (span.module.empty() && span.status == KSYMRES_STATUS_MODULE))
        throw Error(EBADMSG, "a symbol has no name or no module");
    return span;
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
    KernelMap map{.identity = {in.text(), in.text(), in.text(), in.number()},
                  .images = in.list([&] { return read_image(in); }),
                  .spans = in.list([&] { return read_span(in); })};
    map.identity.target = target_of_symbols(
        map.images.empty() ? SymbolTable() : map.images.front().symbols, map.identity.text_start);
    return map;
}

} // namespace ksr
