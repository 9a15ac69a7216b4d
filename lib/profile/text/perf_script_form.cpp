// SPDX-License-Identifier: MIT
//
// With call chains, a sample is a heading, a line for each frame and a blank line. Without, it is
// one line. -F can leave out any field, down to a bare list of addresses.
#include "base/number.hpp"
#include "base/words.hpp"
#include "profile/text/text_forms.hpp"

namespace ksr {
namespace {

using std::string_view;
using words::take_word;

constexpr string_view misc_letters = "KUHGgMESp"; // of -F misc

bool has_only(string_view word, string_view characters) {
    return !word.empty() && word.find_first_not_of(characters) == word.npos;
}

bool is_task(string_view word) {
    return has_only(word, "0123456789/-") && words::is_digit(word.back());
}

bool is_cpu(string_view word) {
    return word.starts_with('[') && has_only(word, "[]-0123456789");
}

bool starts_with_address(string_view text, size_t least_digits = 1) {
    const string_view word = take_word(text);
    return word.size() >= least_digits && parse_hex(word);
}

// "Web Content 12/13 [001] 5.000001: 250000 cpu-clock: REST"
struct Heading {
    string_view comm;
    string_view task; // "PID/TID", or only one of them
    std::optional<uint64_t> time;
    std::optional<uint64_t> period;
    string_view event;
    string_view rest;

    explicit Heading(string_view text) {
        find_time(text);
        if (!time)
            find_task(text);
        string_view after = rest;
        const std::optional<uint64_t> number = parse_number(take_word(after));
        after = number ? after : rest;
        if (string_view word = take_word(after); words::skip_back(word, ":")) {
            period = number;
            event = word;
            rest = after;
        }
    }

    // The last time that leaves a name which is short enough, or else the first.
    void find_time(string_view text) {
        constexpr size_t reach = 80;
        for (string_view next = text;
             !next.empty() && (!time || text.size() - next.size() < reach);) {
            string_view name = text.substr(0, text.size() - next.size()), word = take_word(next);
            if (!words::skip_back(word, ":") || !has_only(word, "0123456789.") ||
                !words::contains(word, ".") || !parse_sample_time(word))
                continue;
            const auto take_field = [&](auto is_field) {
                string_view before = name;
                const string_view field = words::take_last_word(before);
                name = is_field(field) ? before : words::trim(name);
                return is_field(field) ? field : string_view();
            };
            if (string_view before = name; has_only(words::take_last_word(before), misc_letters))
                if (const string_view field = words::take_last_word(before);
                    !before.empty() && (is_task(field) || is_cpu(field)))
                    words::take_last_word(name);
            take_field(is_cpu);
            if (const string_view id = take_field(is_task); !time || name.size() <= longest_comm) {
                comm = name;
                task = id;
                time = parse_sample_time(word);
                rest = next;
            }
        }
    }

    static bool starts_field(string_view text) {
        const string_view word = take_word(text);
        return word.empty() || is_task(word) || is_cpu(word) || word.ends_with(':') ||
               starts_with_address(word, 8);
    }

    // Likewise the last ID. perf pads a period or an address more than it does an ID.
    void find_task(string_view text) {
        constexpr size_t widest_id = 10;
        string_view next = text;
        take_word(next);
        for (bool has_field = false;;) {
            const string_view name = words::trim(text.substr(0, text.size() - next.size()));
            if (has_field && (next.empty() || name.size() > longest_comm))
                break;
            const string_view field = next, word = take_word(next);
            const size_t width = text.size() - field.size() + word.size() - name.size();
            const bool is_id = is_task(word) &&
                               (width <= widest_id || words::contains(word, "/")) &&
                               (starts_field(next) || starts_with_address(next, 4));
            if (is_id || (!has_field && starts_field(field))) {
                has_field = true;
                comm = name;
                task = is_id ? word : "";
                rest = is_id ? next : field;
            }
        }
        if (next = rest; is_cpu(take_word(next)))
            rest = next;
    }
};

class PerfScript final : public TextForm {
public:
    explicit PerfScript(bool has_chains) : has_chains_(has_chains) {}

    void read(const TextLine &line, StackBuilder &stack) override {
        if (line.text.empty()) {
            finish(stack);
        } else if (is_frame(line)) {
            if (!has_chains_)
                finish(stack);
            stack.add_frame(line.text);
        } else if (!is_source_line(line)) {
            finish(stack);
            start_sample(line, stack);
        }
    }

    void finish(StackBuilder &stack) override {
        has_bare_headings_ |= is_bare_ && stack.has_frames();
        if (is_open_ && !stack.has_frames())
            stack.add_frame(starts_with_address(rest_) ? string_view(rest_) : "[unknown]");
        if (stack.has_frames())
            stack.count(1, StackBuilder::Side::user, event_);
        stack.discard();
        is_open_ = is_bare_ = false;
    }

private:
    bool is_frame(const TextLine &line) const {
        if (line.starts_with_tab)
            return starts_with_address(line.text);
        // A long ID or period before an address is no address itself.
        string_view rest = line.text;
        const bool has_number = parse_number(take_word(rest)) && starts_with_address(rest, 8);
        return (has_chains_ ? line.indentation != 0 && starts_with_address(line.text)
                            : starts_with_address(line.text, 6) && !has_number) &&
               !is_timed_heading(line);
    }

    // perf prints it after a frame, as "  file.c:12".
    bool is_source_line(const TextLine &line) const {
        const bool is_one_word = !words::contains(line.text, " ");
        return (has_chains_ ? line.indentation != 0 : line.indentation == 2 && is_one_word) &&
               !is_timed_heading(line);
    }

    void start_sample(const TextLine &line, StackBuilder &stack) {
        const Heading heading(line.text);
        for (const string_view field : {heading.comm, heading.event, heading.rest})
            if (field.starts_with("PERF_RECORD_"))
                return;
        if (is_timed_heading(line)) {
            has_times_ = is_open_ = true;
        } else if (line.may_be_comment() && (has_times_ || !has_chains_)) {
            return;
        } else if (has_times_ || (!has_chains_ && !starts_with_address(heading.rest, 4))) {
            return stack.skip(line);
        } else {
            // Any other line is a heading only if frames follow it.
            const bool has_fields = !heading.task.empty() || !heading.event.empty();
            is_bare_ = !has_fields && !line.may_be_comment();
            is_open_ = !has_chains_ || (is_bare_ && has_bare_headings_) ||
                       (has_fields && heading.rest.empty() && !line.text.starts_with("# "));
        }
        stack.origin.set_thread(heading.comm);
        if (string_view ids = heading.task; words::contains(ids, "/"))
            stack.origin.pids = {take_number(ids).value_or(UINT32_MAX)};
        stack.origin.time = heading.time;
        stack.origin.period = heading.period;
        event_ = heading.event;
        rest_ = heading.rest;
    }

    bool has_chains_;
    bool has_times_ = false;
    bool has_bare_headings_ = false;
    // Of the current sample.
    bool is_open_ = false; // it counts even if no frame follows
    bool is_bare_ = false; // its heading has only the thread's name
    std::string event_;
    std::string rest_;
};

} // namespace

bool is_timed_heading(const TextLine &line) {
    if (!words::contains(line.text, ":"))
        return false;
    const Heading heading(line.text);
    return heading.time && (!line.may_be_comment() || heading.comm.size() <= longest_comm);
}

std::unique_ptr<TextForm> as_perf_script(Head head) {
    size_t lines = 0, fitting = 0;
    bool has_chains = false;
    const TextLine *previous = nullptr;
    for (const TextLine &line : head) {
        string_view rest = line.text, last = line.text;
        const bool is_folded = line.indentation == 0 && parse_number(words::take_last_word(last)) &&
                               words::contains(last, ";");
        const bool is_heading = !is_folded && is_timed_heading(line);
        bool has_address = !is_heading && line.indentation != 0 && starts_with_address(rest, 4);
        // A count after an address makes it a folded stack.
        while (!rest.empty() && !has_address)
            has_address = starts_with_address(take_word(rest), 8) && !parse_number(rest);
        const bool is_frame = !is_heading && has_address && starts_with_address(line.text);
        const bool follows_heading =
            previous && previous->indentation == 0 &&
            (!(starts_with_address(previous->text, 4) || previous->may_be_comment()) ||
             is_timed_heading(*previous));
        has_chains |=
            is_frame && line.indentation != 0 && (line.starts_with_tab || follows_heading);
        if (is_heading || !(line.text.empty() || (line.may_be_comment() && !is_folded))) {
            ++lines;
            fitting += is_heading || (has_address && !is_folded);
        }
        previous = &line;
    }
    if (fitting == 0 || 3 * fitting < lines)
        return nullptr;
    return std::make_unique<PerfScript>(has_chains);
}

} // namespace ksr
