// SPDX-License-Identifier: MIT
#pragma once

#include "base/input.hpp"
#include "oops/boot/log_timeline.hpp"
#include "oops/decode/miss_summary.hpp"
#include "oops/decode/report_commenter.hpp"
#include "oops/decode/symbol_record.hpp"
#include "oops/text/log_reader.hpp"
#include "print/source_text.hpp"

namespace ksr {

// Copies text, adding source lines below its frames and "frames" to its JSON.
class Decoder {
public:
    struct Style {
        bool json = false;                     // write a record for each frame, and not the text
        std::optional<bool> is_return_address; // overrides what the text suggests
        std::optional<SourceText> source_text;
        std::string default_release; // of the source tree, if the text names none
        bool explains = false;
    };

    Decoder(FrameLocator locator, Style style, Output &output)
        : locator_(std::move(locator)), style_(std::move(style)), output_(output) {
        if (style_.explains)
            commenter_.emplace(locator_);
    }

    // Each of these decodes a text to its end.
    ExitStatus decode_input(Input &input);
    ExitStatus decode_log(std::string_view log);

    // Answers a frame from the command line, and explains if it has no line.
    ExitStatus decode_argument(const std::string &argument);

private:
    struct Entry : LogReader::Entry {
        bool is_record = false;
    };
    using Answers = std::span<const FrameLocator::Answer>;

    // The mark is the file's byte order mark, if it has one.
    void start_file(std::string_view mark);
    // A last line that may be wrapped, or a report that has not ended, waits for the next block,
    // the file's end or stop_waiting().
    void decode_block(std::string_view block);
    void stop_waiting();
    ExitStatus finish();
    void decode_text(std::string_view text, bool is_last);
    void read_entry();
    bool read_record(std::string_view body);
    void complain(const std::string &complaint);
    void write_entries(const Boot &boot);
    void write_text(const Entry &entry, std::span<const DecodedLine> rest, const Boot &boot);
    void write_json_text(const Entry &entry, Answers answers);
    void write_as_json(const TextFrame &frame, const FrameLocator::Answer &answer);
    void write_below(std::string_view line, const TextFrame &frame,
                     const FrameLocator::Answer &answer, bool repeats_frame, const Boot &boot);
    void write_comments();
    void indent_below(std::string_view line, size_t column);
    void start_added_line();

    FrameLocator locator_;
    Style style_;
    Output &output_;
    std::optional<ReportCommenter> commenter_;
    MissSummary misses_{"frame got no source line", "frames got no source lines"};
    TargetQuery target_ = [this] { return locator_.target(); };
    LogTimeline timeline_{target_};
    LogReader reader_{target_};
    uint64_t position_ = 0;
    uint64_t line_number_ = 0;
    size_t bad_records_ = 0;
    std::string held_;
    std::string_view mark_;     // yet to be written
    bool is_line_open_ = false; // the last thing written has no newline
    std::string_view newline_ = "\n";

    // What has been read and not yet written.
    std::vector<Entry> entries_;
    std::vector<SymbolRecord> records_;
    std::vector<FrameLocator::Answer> answers_;
    std::vector<DecodedLine> lines_;
    std::vector<std::string> comments_;
    std::string indentation_;
};

} // namespace ksr
