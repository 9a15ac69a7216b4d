// SPDX-License-Identifier: MIT
#include "ksymres/lookup/match_writer.hpp"

#include "print/frame_writer.hpp"
#include "print/symbol_writer.hpp"

namespace ksr::tool {
namespace {

std::optional<uint64_t> size_of(const ksymres_symbol &symbol) {
    // Older kernels give a module's data a size that has wrapped.
    const bool is_known = symbol.name && !(symbol.flags & KSYMRES_SYMBOL_NO_SIZE) &&
                          static_cast<int64_t>(symbol.size) > 0;
    return is_known ? std::optional(symbol.size) : std::nullopt;
}

void end_record(JsonWriter &record, const ksymres_source *source) {
    if (source)
        put_frame_keys(record.output(), *source);
    record.end_object().end_line();
}

void end_line(Output &output, const ksymres_source *source) {
    if (source)
        put_frames_in_line(output, *source, "\t");
    output.put('\n');
}

} // namespace

void MatchWriter::put_entry(const ksymres_entry &entry, const ksymres_symbol &symbol,
                            const ksymres_source *source) const {
    if (!json) {
        put_entry_text(output, entry);
        return end_line(output, source);
    }
    JsonWriter record(output);
    put_entry_keys(record.begin_object(), entry);
    record.field("size", symbol.offset == 0 ? size_of(symbol) : std::nullopt);
    end_record(record, source);
}

void MatchWriter::put_place(const ksymres_symbol &symbol, uint64_t length,
                            const ksymres_source *source) const {
    if (json) {
        JsonWriter record(output);
        record.begin_object().key("address");
        if (symbol.address)
            record.hex(symbol.address);
        else
            record.null();
        record.field("name", symbol.name).field("module", symbol.module);
        record.field("offset", symbol.offset).field("size", size_of(symbol));
        if (length)
            record.field("length", length);
        if (symbol.flags & KSYMRES_SYMBOL_GUESSED)
            record.field("guessed", true);
        return end_record(record, source);
    }
    // The second column is what kprobe_events and perf probe take.
    if (symbol.address)
        output.put_hex(symbol.address, 16);
    else
        output.put("----------------");
    output.put(' ');
    if (symbol.module) {
        output.put_printable(symbol.module);
        output.put(':');
    }
    output.put_printable(symbol.name);
    output.put("+0x");
    output.put_hex(symbol.offset, 1);
    if (symbol.flags & KSYMRES_SYMBOL_GUESSED)
        output.put(" ?");
    end_line(output, source);
}

} // namespace ksr::tool
