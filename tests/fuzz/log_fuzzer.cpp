// SPDX-License-Identifier: MIT
//
// Carriers and frames: every byte is given back once, and every position lies where it claims to.
#include "fuzz/exercise.hpp"
#include "oops/text/log_reader.hpp"

#include <ksymres/logs.hpp>

namespace {

void check_positions(std::string_view original) {
    ksr::PlainText plain;
    const std::string_view text = plain.undo(original);
    for (size_t at = 0; at < text.size(); ++at) {
        fuzz::check(plain.start_of(at) < plain.end_of(at) && plain.end_of(at) <= original.size());
        fuzz::check(at == 0 || plain.end_of(at - 1) <= plain.start_of(at));
    }
}

void check_entries(std::string_view original, const ksr::Target &target) {
    ksr::LogReader reader([&] { return target; });
    std::string copy;
    for (reader.begin(original); !reader.at_end();) {
        reader.last_may_continue(false);
        copy += reader.next().original;
    }
    fuzz::check(copy == original);
    auto frame = reader.frames.begin();
    for (const auto &[text, message, frame_count] : reader.lines)
        for (size_t i = 0; i < frame_count; ++i, ++frame)
            fuzz::check(frame->start <= frame->column && frame->column < frame->end &&
                        frame->end <= text.size() &&
                        text.substr(frame->column).starts_with(frame->name));
    fuzz::check(frame == reader.frames.end());
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const std::string_view text(reinterpret_cast<const char *>(data), size);
    check_positions(text);
    check_entries(text, ksr::Target::of_machine(size % 2 ? "armv7l" : "s390x"));
    ksymrespp::Log().read(text, [](const ksymrespp::LogFrame &frame) {
        fuzz::check(frame.symbol->name || frame.symbol->address != 0);
        fuzz::check(!frame.problem || frame.symbol->status == KSYMRES_STATUS_UNKNOWN);
    });
    return 0;
}
