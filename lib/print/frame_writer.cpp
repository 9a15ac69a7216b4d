// SPDX-License-Identifier: MIT
#include "print/frame_writer.hpp"

#include "base/escape.hpp"
#include "base/failure.hpp"
#include "base/json_writer.hpp"

#include <array>
#include <cstdio>
#include <unistd.h>
#include <utility>

namespace ksr {
namespace {

void put_name(Output &output, const char *name) {
    output.put_printable(name ? name : "??");
}

void put_frame_list(JsonWriter &json, const ksymres_frame *innermost) {
    if (!innermost) {
        json.null();
        return;
    }
    json.begin_array();
    for (const ksymres_frame *frame = innermost; frame; frame = frame->caller) {
        json.begin_object().field("function", frame->function).field("file", frame->file);
        json.field("line", frame->line != 0 ? std::optional(frame->line) : std::nullopt);
        json.end_object();
    }
    json.end_array();
}

} // namespace

void put_json_frames(Output &output, const ksymres_frame *innermost) {
    JsonWriter json(output);
    put_frame_list(json, innermost);
}

void prefetch_frames(std::span<const ksymres_source> sources) {
    std::array<const ksymres_frame *, prefetch_count> frames{};
    size_t count = 0;
    for (const ksymres_source &source : sources.first(std::min(sources.size(), frames.size()))) {
        frames[count] = source.frame;
        count += source.frame != nullptr;
    }
    while (count != 0)
        for (const ksymres_frame *frame : std::span(frames).first(std::exchange(count, 0))) {
            __builtin_prefetch(frame->function);
            __builtin_prefetch(frame->file);
            frames[count] = frame->caller;
            count += frame->caller != nullptr;
        }
}

void put_frame(Output &output, const ksymres_frame &frame) {
    put_name(output, frame.function);
    output.put(" at ");
    put_name(output, frame.file);
    output.put(':');
    if (frame.line != 0)
        output.put_decimal(frame.line);
    else
        output.put('?');
}

void put_frames_in_line(Output &output, const ksymres_source &source, std::string_view lead) {
    for (const ksymres_source *each = &source; each; each = each->other)
        for (const ksymres_frame *frame = each->frame; frame; frame = frame->caller) {
            if (frame != each->frame)
                output.put(" (inlined by) ");
            else if (each == &source)
                output.put(lead);
            else
                output.put(" (or) ");
            put_frame(output, *frame);
        }
}

void put_frame_keys(Output &output, const ksymres_source &source) {
    JsonWriter json = JsonWriter::continuing(output);
    put_frame_list(json.key("frames"), source.frame);
    if (!source.other)
        return;
    json.key("other_frames").begin_array();
    for (const ksymres_source *other = source.other; other; other = other->other)
        put_frame_list(json, other->frame);
    json.end_array();
}

void print_notice(const ksymres_notice *notice, void * /*context*/) {
    if (notice->type == KSYMRES_NOTICE_WARNING)
        warn(notice->text);
    if (notice->type != KSYMRES_NOTICE_PROGRESS || !isatty(STDERR_FILENO))
        return;
    // A line that wraps could not be erased.
    constexpr size_t widest = 64;
    std::string text = notice->text;
    if (text.size() > widest)
        text.replace(widest / 4, text.size() - widest + 3, "...");
    std::fputs("\r\x1b[K", stderr);
    if (notice->done < notice->total)
        std::fprintf(stderr, "ksymres: %s: %d%%", printable(text).c_str(),
                     static_cast<int>(100 * notice->done / notice->total));
}

} // namespace ksr
