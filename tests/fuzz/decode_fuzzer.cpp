// SPDX-License-Identifier: MIT
//
// What decode reads: frames in text, a log's boots, and JSON records.
#include "base/input.hpp"
#include "fuzz/exercise.hpp"
#include "oops/boot/log_timeline.hpp"
#include "oops/decode/symbol_record.hpp"
#include "oops/text/frame_scanner.hpp"

#include <stdexcept>

namespace {

void check_frames(ksr::FrameScanner &scanner, std::string_view line) {
    std::vector<ksr::TextFrame> frames;
    scanner.scan(line, ksr::message_of(line), frames);
    for (const ksr::TextFrame &frame : frames) {
        fuzz::check(frame.column < line.size() &&
                    line.substr(frame.column).starts_with(frame.name));
        fuzz::check(!frame.name.empty() || frame.address != 0);
        ksr::status_of(frame.name, !frame.module.empty());
    }
}

// With its frames added, a record must still be the same record.
void check_record(std::string_view line) {
    std::optional<ksr::SymbolRecord> record;
    try {
        record = ksr::SymbolRecord::parse(line);
    } catch (const std::invalid_argument &) {
    }
    if (!record)
        return;
    const auto again = ksr::SymbolRecord::parse(record->opening() + ",\"frames\":null}");
    fuzz::check(again && again->symbol().offset == record->symbol().offset &&
                again->symbol().name_length == record->symbol().name_length);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    std::string_view text(reinterpret_cast<const char *>(data), size);
    ksr::LogTimeline timeline;
    timeline.read(text);
    ksr::FrameScanner scanner;
    while (!text.empty()) {
        const size_t position = size - text.size();
        fuzz::check(timeline.boot_at(position).start <= position);
        const std::string_view line = ksr::take_line(text);
        check_frames(scanner, line);
        check_record(line);
    }
    return 0;
}
