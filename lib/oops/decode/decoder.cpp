// SPDX-License-Identifier: MIT
#include "oops/decode/decoder.hpp"

#include "base/input.hpp"
#include "base/words.hpp"
#include "oops/decode/log_input.hpp"
#include "print/demangle.hpp"
#include "print/frame_writer.hpp"
#include "print/symbol_writer.hpp"

#include <utility>

namespace ksr {
namespace {

using namespace words;

// What ends the line, or would end it.
string_view newline_of(string_view line) {
    return line.ends_with("\r\n") ? "\r\n" : line.ends_with('\r') ? "\r" : "\n";
}

string_view why_no_line(const FrameLocator::Answer &answer) {
    if (answer.source.status == KSYMRES_SOURCE_NO_SYMBOL && !answer.symbol.module)
        return "the kernel has no such function; if it is in a module, add [MODULE]";
    return !answer.problem.empty() ? answer.problem
           : answer.source.status == KSYMRES_SOURCE_NO_DEBUG_FILE
               ? "there is no debug file"
               : "no source line is known for it";
}

} // namespace

void Decoder::complain(const std::string &complaint) {
    constexpr size_t most_complaints = 5;
    if (++bad_records_ <= most_complaints)
        warn(
            "line " + std::to_string(line_number_) + ": " + complaint +
            (bad_records_ == most_complaints ? "; further bad records are copied in silence" : ""));
}

bool Decoder::read_record(string_view body) {
    try {
        if (std::optional<SymbolRecord> record = SymbolRecord::parse(body)) {
            records_.push_back(std::move(*record));
            return true;
        }
    } catch (const std::invalid_argument &error) {
        complain(error.what());
    }
    return false;
}

void Decoder::read_entry() {
    Entry entry{reader_.next()};
    ++line_number_;
    const string_view body = without_mark(without_newline(entry.original));
    const string_view start = trim_front(body);
    if (entry.kind == Entry::json_object)
        entry.is_record = read_record(body);
    else if (start.starts_with("\"resolved\":") || start.starts_with("[{\"address\":"))
        complain("each record must have a line of its own, as `jq -c` writes them");
    else if (entry.kind == Entry::too_long)
        misses_.add("its line has more than 4096 bytes");
    line_number_ += std::ranges::count(body, '\n');
    position_ += entry.original.size();
    entries_.push_back(entry);
}

void Decoder::decode_text(string_view text, bool is_last) {
    const string_view report =
        text.substr(commenter_ && !is_last ? start_of_open_report(text) : text.size());
    text.remove_suffix(report.size());
    is_last |= !report.empty();
    // In a file, the next line is at hand. In a pipe, waiting for it needs a reason.
    const bool has_more = timeline_.length() > position_ + text.size();
    const bool is_bulk = text.size() >= 4096 && contains(text.substr(text.size() - 100), "+");
    const auto must_wait = [&] {
        return !is_last && reader_.last_may_continue(has_more || is_bulk);
    };
    for (reader_.begin(text); !reader_.at_end() && !must_wait();) {
        const Boot &boot = timeline_.boot_at(position_);
        reader_.scanner.warnings_are_calls = boot.warns_by_call;
        do
            read_entry();
        while (!reader_.at_end() && position_ < timeline_.next_boot_start() && !must_wait());
        write_entries(boot);
    }
    held_ = std::string(reader_.rest()).append(report);
}

void Decoder::decode_block(string_view block) {
    if (held_.empty())
        decode_text(block, false);
    else
        decode_text(std::exchange(held_, {}).append(block), false);
}

void Decoder::stop_waiting() {
    decode_text(std::exchange(held_, {}), true);
}

void Decoder::start_file(string_view mark) {
    stop_waiting();
    if (std::exchange(is_line_open_, false))
        output_.put('\n');
    line_number_ = 0;
    mark_ = position_ == 0 ? mark : "";
}

ExitStatus Decoder::finish() {
    stop_waiting();
    if (commenter_) {
        indentation_.clear();
        commenter_->finish(comments_);
        write_comments();
    }
    output_.flush();
    misses_.tell();
    return bad_records_ ? exit_bad_input : exit_ok;
}

ExitStatus Decoder::decode_log(string_view log) {
    timeline_.read(log);
    decode_block(log);
    return finish();
}

ExitStatus Decoder::decode_input(Input &input) {
    const auto preview = [&](string_view block) {
        refuse_unless_log(input, block);
        timeline_.read(block);
    };
    if (!input.can_rewind() && locator_.may_need_slide())
        input.wait_for_short_pipe();
    timeline_.set_streaming(!input.can_rewind());
    ContinuationWait wait;
    try {
        input.read_with_preview(preview, [&](string_view block) {
            if (input.starts_file())
                start_file(input.mark());
            decode_block(block);
            output_.flush();
            if (!held_.empty() && wait.times_out(input, block)) {
                stop_waiting();
                output_.flush();
            }
            tell_if_input_pauses(input, misses_);
        });
    } catch (const StreamError &) {
        finish();
        throw;
    }
    return finish();
}

ExitStatus Decoder::decode_argument(const std::string &argument) {
    const std::string text = argument + '\n';
    timeline_.read(text);
    for (reader_.begin(text); !reader_.at_end();)
        read_entry();
    if (reader_.frames.empty())
        throw Failure(exit_bad_input,
                      "'" + argument +
                          "' is neither a file nor a frame such as vfs_read+0x10/0x40");
    for (TextFrame &frame : reader_.frames)
        frame.is_return_address = frame.is_form_unknown = false;
    // The message below takes the place of a summary.
    const MissSummary untouched = misses_;
    write_entries(timeline_.boot_at(position_ - 1));
    misses_ = untouched;
    for (const FrameLocator::Answer &answer : answers_)
        if (!answer.source.frame) {
            output_.flush();
            warn(argument + ": " + std::string(why_no_line(answer)));
            return exit_unresolved;
        }
    return exit_ok;
}

void Decoder::write_entries(const Boot &boot) {
    std::vector<TextFrame> &frames = reader_.frames;
    if (style_.is_return_address)
        for (TextFrame &frame : frames) {
            frame.is_return_address = *style_.is_return_address;
            frame.defect =
                frame.defect == FrameDefect::after_cut ? FrameDefect::none : frame.defect;
        }
    for (TextFrame &frame : frames)
        frame.is_out_of_tree |= reader_.scanner.modules.is_out_of_tree(frame.module);
    locator_.locate(frames, boot, answers_, !style_.is_return_address);

    std::vector<ksymres_symbol> symbols;
    symbols.reserve(records_.size());
    for (const SymbolRecord &record : records_)
        symbols.push_back(style_.is_return_address.value_or(record.is_return_address())
                              ? at_call(record.symbol())
                              : record.symbol());
    std::vector<ksymres_source> sources;
    if (!symbols.empty())
        locator_.lines_for({}).find(symbols, sources);

    size_t frame = 0, record = 0;
    lines_.clear();
    for (const auto &[text, message, count] : reader_.lines) {
        lines_.push_back({text, trim_front(message), std::span(frames).subspan(frame, count),
                          Answers(answers_).subspan(frame, count)});
        frame += count;
    }
    frame = 0;
    std::span<const DecodedLine> rest = lines_;
    for (const Entry &entry : entries_) {
        const size_t first = frame;
        for (const DecodedLine &line : rest.first(entry.line_count))
            for (const TextFrame &each : line.frames)
                if (const string_view problem = answers_[frame++].problem; !problem.empty())
                    misses_.add(problem, line.text.substr(each.start, each.end - each.start));

        newline_ = newline_of(entry.original);
        if (entry.kind != Entry::text)
            mark_ = {};
        if (entry.is_record) {
            output_.put(records_[record].opening());
            put_frame_keys(output_, sources[record++]);
            output_.put('}');
            output_.put(newline_);
        } else if (style_.json) {
            for (size_t i = first; i < frame; ++i)
                write_as_json(frames[i], answers_[i]);
        } else if (entry.kind == Entry::json_object || entry.kind == Entry::json_member) {
            write_json_text(entry, Answers(answers_).subspan(first, frame - first));
        } else {
            write_text(entry, rest, boot);
        }
        rest = rest.subspan(entry.line_count);
    }
    entries_.clear();
    records_.clear();
    reader_.lines.clear();
    frames.clear();
}

void Decoder::write_as_json(const TextFrame &frame, const FrameLocator::Answer &answer) {
    // A name whose offset cannot be trusted must not be looked up by whoever reads the record.
    const ksymres_symbol unknown{.address = frame.address};
    output_.put('{');
    put_symbol_keys(output_,
                    frame.defect == FrameDefect::none ? &answer.symbol
                    : frame.address                   ? &unknown
                                                      : nullptr,
                    nullptr);
    if (answer.is_return_address)
        output_.put(return_address_key);
    JsonWriter::continuing(output_).field("stack", frame.stack).field("depth", frame.depth);
    put_frame_keys(output_, answer.source);
    output_.put("}\n");
}

// Lines below it would break the stream, so it gets keys instead.
void Decoder::write_json_text(const Entry &entry, Answers answers) {
    const string_view body = trim_back(entry.original);
    const auto has_lines = [](const FrameLocator::Answer &answer) { return answer.source.frame; };
    const bool is_object = entry.kind == Entry::json_object;
    string_view value = body;
    skip_back(value, ",");
    const bool is_whole =
        is_object ? skip_back(value, "}") : value.ends_with('"') || value.ends_with(']');
    if (!is_whole || std::ranges::none_of(answers, has_lines) || contains(body, "\"frames\":")) {
        if (!is_whole)
            misses_.add("its line of JSON is incomplete", {},
                        std::ranges::count_if(answers, has_lines));
        return output_.put(entry.original);
    }
    output_.put(value);
    put_frame_keys(output_, answers.front().source);
    for (size_t i = 1; i < answers.size(); ++i) {
        output_.put(i == 1 ? ",\"later_frames\":[" : ",");
        put_json_frames(output_, answers[i].source.frame);
    }
    output_.put(answers.size() > 1 ? "]" : "");
    output_.put(entry.original.substr(value.size()));
}

void Decoder::write_text(const Entry &entry, std::span<const DecodedLine> rest, const Boot &boot) {
    output_.put(std::exchange(mark_, {}));
    output_.put(entry.original);
    is_line_open_ = !entry.original.ends_with(newline_);
    // A record of /dev/kmsg has a whole trace on one line.
    const auto has_frames = [](const DecodedLine &line) { return !line.frames.empty(); };
    const bool repeats_frames = std::ranges::count_if(rest.first(entry.line_count), has_frames) > 1;
    for (size_t index = 0; index < entry.line_count; ++index) {
        const DecodedLine &line = rest[index];
        for (size_t i = 0; i < line.frames.size(); ++i)
            write_below(line.text, line.frames[i], line.answers[i], repeats_frames, boot);
        if (!commenter_)
            continue;
        commenter_->comment(rest.subspan(index), boot, comments_);
        indent_below(line.text, line.text.size() - line.message.size());
        write_comments();
    }
}

// To the right of a column, unless that is far out.
void Decoder::indent_below(string_view line, size_t column) {
    constexpr size_t widest = 64, step = 4;
    indentation_.clear();
    for (const char c : line.substr(0, std::min(column, widest)))
        if ((c & 0xc0) != 0x80)
            indentation_ += c == '\t' ? c : ' ';
    indentation_.append(step, ' ');
}

void Decoder::start_added_line() {
    if (std::exchange(is_line_open_, false))
        output_.put('\n');
    output_.put(indentation_);
}

void Decoder::write_comments() {
    for (const std::string &comment : comments_) {
        start_added_line();
        output_.put_printable(comment);
        output_.put(newline_);
    }
    comments_.clear();
}

void Decoder::write_below(string_view line, const TextFrame &frame,
                          const FrameLocator::Answer &answer, bool repeats_frame,
                          const Boot &boot) {
    const ksymres_source &source = answer.source;
    const bool has_only_name = source.status == KSYMRES_SOURCE_NO_DEBUG_FILE && !frame.has_offset &&
                               answer.symbol.name && !frame.is_loose;
    if (!source.frame && !has_only_name)
        return;
    indent_below(line, repeats_frame ? 0 : frame.column);
    if (repeats_frame) {
        start_added_line();
        output_.put_printable(line.substr(frame.start, frame.end - frame.start));
        output_.put(':');
        output_.put(newline_);
        indentation_ += indentation_;
    }
    if (has_only_name) {
        start_added_line();
        put_symbol(output_, answer.symbol, 0);
        return output_.put(newline_);
    }

    size_t count = 0, number = 0;
    for (const ksymres_source *each = &source; each; each = each->other)
        ++count;
    for (const ksymres_source *each = &source; each; each = each->other) {
        const std::string label =
            answer.is_ambiguous ? each->other ? "(if exact) " : "(if a return address) "
            : count > 1 ? "(" + std::to_string(++number) + " of " + std::to_string(count) + ") "
                        : "";
        for (const ksymres_frame *at = each->frame; at; at = at->caller) {
            start_added_line();
            output_.put(label);
            ksymres_frame shown = *at;
            const auto readable = at->function ? demangle_rust(at->function) : std::nullopt;
            shown.function = readable ? readable->c_str() : at->function;
            put_frame(output_, shown);
            output_.put(at->caller ? " (inlined)" : "");
            output_.put(is_guess(answer) ? " ?" : "");
            output_.put(newline_);
            if (const std::string &release = locator_.release_of(boot); style_.source_text)
                style_.source_text->put(output_, *at,
                                        release.empty() ? style_.default_release : release,
                                        indentation_, newline_);
        }
    }
}

} // namespace ksr
