// SPDX-License-Identifier: MIT
//
// A line for each stack: "outer;inner 12", or "12 outer;inner" from uniq -c.
#include "base/failure.hpp"
#include "base/number.hpp"
#include "base/words.hpp"
#include "core/address_text.hpp"
#include "profile/text/text_forms.hpp"

namespace ksr {
namespace {

using std::string_view;

struct CountedLine {
    string_view frames;
    std::optional<uint64_t> count; // nothing unless the line has frames too
};

CountedLine with_count_last(string_view text) {
    const std::optional<uint64_t> count = parse_number(words::take_last_word(text));
    return {text, text.empty() ? std::nullopt : count};
}

CountedLine with_count_first(string_view text) {
    const std::optional<uint64_t> count = parse_number(words::take_word(text));
    return {text, text.empty() ? std::nullopt : count};
}

// "#worker;main 3" is a stack.
bool is_blank_or_comment(const TextLine &line) {
    return line.text.empty() || (line.may_be_comment() && !(with_count_last(line.text).count &&
                                                            (words::contains(line.text, ";") ||
                                                             !words::is_blank(line.text[1]))));
}

class Folded final : public TextForm {
public:
    explicit Folded(CountedLine (*parse)(string_view)) : parse_(parse) {}

    void read(const TextLine &line, StackBuilder &stack) override {
        if (is_blank_or_comment(line))
            return;
        auto [frames, count] = parse_(line.text);
        if (!count)
            return stack.skip(line);
        const string_view outermost = frames.substr(0, frames.find(';'));
        stack.origin.comms = {std::string(outermost)};
        // A thread named "deadbeef 2" is not an address and its function.
        if (string_view rest = outermost; outermost.size() <= longest_comm && outermost != frames &&
                                          parse_address(words::take_word(rest)).has_value() &&
                                          !rest.empty()) {
            stack.origin.thread = outermost;
            frames.remove_prefix(outermost.size());
        }
        for (size_t start = frames.size(); start != 0; frames = frames.substr(0, start - 1)) {
            start = frames.rfind(';') + 1;
            // BCC can put a dash between the two sides.
            if (const string_view frame = words::trim_pasted(frames.substr(start));
                !frame.empty() && frame != "-" && frame != "--")
                stack.add_frame(frame);
        }
        stack.count(*count, StackBuilder::Side::user);
    }

private:
    CountedLine (*parse_)(string_view);
};

} // namespace

std::unique_ptr<TextForm> as_folded(Head head) {
    size_t lines = 0, counted = 0, nested = 0, counted_twice = 0;
    uint64_t first = 0;
    for (const TextLine &line : head) {
        if (is_blank_or_comment(line))
            continue;
        const auto [frames, count] = with_count_last(line.text);
        ++lines;
        if (count && counted++ == 0)
            first = line.number;
        nested += count && words::contains(frames, ";");
        counted_twice += count && with_count_last(frames).count;
    }
    if (counted == 0 || (counted != lines && 4 * nested < lines))
        return nullptr;
    // A name may end in a number, but hardly the innermost of every stack.
    if (nested != 0 && counted_twice == counted)
        throw Failure(exit_bad_input, "line " + std::to_string(first) +
                                          " has two counts, as in a differential profile; give "
                                          "each of the two profiles by itself");
    return std::make_unique<Folded>(with_count_last);
}

std::unique_ptr<TextForm> as_uniq_counts(Head head) {
    constexpr size_t gnu_width = 7;
    // Below this, the kernel gives a thread's ID to none but the first threads.
    constexpr uint64_t reserved_ids = 300;
    size_t lines = 0, counted = 0, padded = 0;
    uint64_t least = UINT64_MAX;
    std::set<string_view> distinct;
    for (const TextLine &line : head) {
        if (line.text.empty() || line.may_be_comment())
            continue;
        ++lines;
        const auto [frames, count] = with_count_first(line.text);
        const size_t digits = line.text.find_first_of(" \t"), width = line.indentation + digits;
        if (!count || *count == 0 || width > std::max(gnu_width, std::min<size_t>(digits, 12)) ||
            is_timed_heading(line) || (line.indentation == 0 && with_count_last(line.text).count))
            continue;
        // perf script puts two spaces or more before an address, and may put a thread's ID first.
        const bool is_padded = line.text.size() - frames.size() > digits + 1;
        string_view rest = frames;
        const string_view word = words::take_word(rest);
        const bool is_known = words::contains(frames, ";") || (word.size() >= 8 && parse_hex(word));
        if (width != gnu_width && (is_padded || !is_known))
            continue;
        ++counted;
        padded += is_padded;
        least = std::min(least, *count);
        distinct.insert(frames);
    }
    if (2 * counted <= lines || (padded == counted && distinct.size() != counted))
        return nullptr;
    if (padded == counted && least >= reserved_ids)
        throw Failure(exit_bad_input, "the numbers that start the lines may be counts from uniq -c "
                                      "or IDs from perf script; put counts last, or leave IDs out");
    return std::make_unique<Folded>(with_count_first);
}

} // namespace ksr
