// SPDX-License-Identifier: MIT
//
// With call chains, a sample is a heading, a line for each frame and a blank line. Without, it is
// one line. -F can leave out any field, down to a bare list of addresses.
#include "base/failure.hpp"
#include "base/number.hpp"
#include "profile/text/text_forms.hpp"
#include "profile/text/words.hpp"

namespace ksr {
namespace {

using std::string_view;

bool consists_of(string_view word, string_view characters) {
    return !word.empty() && word.find_first_not_of(characters) == word.npos;
}

bool is_time(string_view word) {
    return word.ends_with(':') && word.find('.') != word.npos && consists_of(word, "0123456789.:");
}

bool is_task(string_view word) {
    return consists_of(word, "0123456789/-");
}

bool is_cpu(string_view word) {
    return word.starts_with('[') && consists_of(word, "[]-0123456789");
}

bool starts_with_address(string_view text, size_t least_digits = 1) {
    const string_view word = take_word(text);
    return word.size() >= least_digits && parse_hex(word);
}

// "Web Content 12/13 [001] 5.000001: 250000 cpu-clock: REST"
struct Heading {
    string_view process;
    string_view event;
    string_view rest;
    std::optional<uint64_t> period;
    bool has_time = false;

    explicit Heading(string_view text) {
        for (rest = text; !rest.empty() && !has_time;) {
            process = trimmed(text.substr(0, text.size() - rest.size()));
            has_time = is_time(take_word(rest));
        }
        if (has_time)
            drop_numbers_after_process();
        else
            find_process(text);

        string_view after = rest;
        const std::optional<uint64_t> number = parse_number(take_word(after));
        if (string_view next = number ? after : rest; take_word(next).ends_with(':')) {
            period = number;
            string_view at_event = number ? after : rest;
            event = take_word(at_event);
            event.remove_suffix(1);
            rest = next;
        }
    }

    // A name may end in a number too, so each field goes only once.
    void drop_numbers_after_process() {
        for (const auto is_field : {is_cpu, is_task})
            if (string_view before = process; is_field(take_last_word(before)))
                process = before;
    }

    void find_process(string_view text) {
        rest = text;
        for (string_view next = rest; !rest.empty(); rest = next) {
            const string_view word = take_word(next);
            if (rest.data() != text.data() && (is_task(word) || is_cpu(word) ||
                                               word.ends_with(':') || starts_with_address(word, 8)))
                break;
        }
        process = trimmed(text.substr(0, text.size() - rest.size()));
        for (const auto is_field : {is_task, is_cpu})
            if (string_view next = rest; is_field(take_word(next)))
                rest = next;
    }
};

bool is_heading_with_time(const TextLine &line) {
    return !line.starts_with_tab && line.text.find(':') != string_view::npos &&
           Heading(line.text).has_time;
}

class PerfScript final : public TextForm {
public:
    PerfScript(bool has_chains, bool by_period) : has_chains_(has_chains), by_period_(by_period) {}

    bool read(const TextLine &line, StackBuilder &stack) override {
        if (line.text.empty()) {
            finish(stack);
        } else if (is_frame(line)) {
            if (!has_chains_)
                finish(stack);
            stack.add_frame(line.text);
        } else if (line.indentation == 0 || is_heading_with_time(line) || !has_chains_) {
            return start_sample(Heading(line.text), stack);
        }
        // What is left is the source line of a frame.
        return true;
    }

    void finish(StackBuilder &stack) override {
        if (is_open_ && !stack.has_frames())
            stack.add_frame(starts_with_address(rest_) ? string_view(rest_) : "[unknown]");
        if (stack.has_frames() && by_period_ && !period_)
            throw Failure(exit_bad_input, "--period: the text shows no periods");
        if (stack.has_frames())
            stack.count(by_period_ ? period_.value_or(0) : 1, StackBuilder::Side::user, event_);
        is_open_ = false;
    }

private:
    bool is_frame(const TextLine &line) const {
        if (line.starts_with_tab)
            return starts_with_address(line.text);
        return starts_with_address(line.text, has_chains_ && line.indentation != 0 ? 1 : 6) &&
               !is_heading_with_time(line);
    }

    bool start_sample(const Heading &heading, StackBuilder &stack) {
        finish(stack);
        if (heading.event.starts_with("PERF_RECORD_") || heading.rest.starts_with("PERF_RECORD_"))
            return true;
        if (!heading.has_time &&
            (has_times_ || (!has_chains_ && !starts_with_address(heading.rest, 4))))
            return false;
        has_times_ |= heading.has_time;
        is_open_ = heading.has_time || !has_chains_;
        stack.process = heading.process;
        event_ = heading.event;
        rest_ = heading.rest;
        period_ = heading.period;
        return true;
    }

    bool has_chains_;
    bool by_period_;
    bool has_times_ = false;
    bool is_open_ = false; // it is a sample even if no frame follows
    std::string event_;
    std::string rest_;
    std::optional<uint64_t> period_;
};

} // namespace

std::unique_ptr<TextForm> as_perf_script(std::span<const TextLine> head, bool by_period) {
    size_t lines = 0, fitting = 0;
    bool has_chains = false;
    const TextLine *previous = nullptr;
    for (const TextLine &line : head) {
        const bool is_heading = is_heading_with_time(line);
        string_view words = line.text;
        bool has_address = !is_heading && line.indentation != 0 && starts_with_address(words, 4);
        // A count after an address makes it a folded stack.
        while (!words.empty() && !has_address)
            has_address = starts_with_address(take_word(words), 8) && !parse_number(words);
        const bool is_frame = !is_heading && has_address && starts_with_address(line.text);
        has_chains |=
            is_frame && line.indentation != 0 &&
            (line.starts_with_tab ||
             (previous && !starts_with_address(previous->text, 4) && previous->indentation == 0));
        lines += !line.text.empty();
        fitting += is_heading || has_address;
        previous = &line;
    }
    if (fitting == 0 || 3 * fitting < lines)
        return nullptr;
    return std::make_unique<PerfScript>(has_chains, by_period);
}

} // namespace ksr
