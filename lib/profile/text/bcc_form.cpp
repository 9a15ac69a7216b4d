// SPDX-License-Identifier: MIT
//
// BCC and libbpf-tools print indented frames, perhaps the thread, and then the count. wakeuptime
// and offwaketime print one thread before the frames and another after them.
#include "base/number.hpp"
#include "base/words.hpp"
#include "profile/text/text_forms.hpp"

namespace ksr {
namespace {

using std::string_view;

bool is_wakeup_label(string_view word) {
    return word == "target:" || word == "waker:";
}

// "-   dd (12)", or stackcount's "dd [12]".
struct ThreadLine {
    string_view name;
    std::optional<uint64_t> id; // nothing for any other line
    bool has_dash;

    explicit ThreadLine(string_view text) : name(text) {
        string_view number = words::take_last_word(name);
        has_dash = words::skip(number, "(") && words::skip_back(number, ")");
        if (has_dash ? words::take_word(name) == "-"
                     : words::skip(number, "[") && words::skip_back(number, "]"))
            id = parse_number(number);
    }
};

class Bcc final : public TextForm {
public:
    void read(const TextLine &line, StackBuilder &stack) override {
        string_view text = line.text, rest = text;
        if (text.empty())
            return;
        if (line.indentation == 0) {
            if (first_line_ != 0)
                stack.refuse(line.number, "is not understood, and lies within a stack");
            return read_title(text);
        }
        const bool is_first = first_line_ == 0;
        if (is_first)
            first_line_ = line.number;
        const string_view first = words::take_word(rest);
        if (const std::optional<uint64_t> count = parse_number(text)) {
            stack.count(*count, std::exchange(side_, Side::kernel));
            first_line_ = 0;
            is_in_waker_ = false;
        } else if (is_wakeup_label(first)) {
            read_wakeup(first, rest, is_first, stack);
        } else if (first == "--" && rest == "--") {
            stack.end_waker_stack();
            is_in_waker_ = false;
        } else if (is_in_waker_ && text == "-") {
            stack.end_part(Side::user);
        } else if (text == "--" || text == "-") {
            stack.end_part(std::exchange(side_, Side::user));
        } else if (const ThreadLine thread(text); thread.id) {
            stack.origin.set_thread(without_bytes_notation(thread.name));
            // offcputime prints the thread's ID here.
            if (!thread.has_dash || unit_.name == "samples")
                stack.origin.pids = {*thread.id};
        } else {
            // libbpf's tools number their frames.
            stack.add_frame(text.starts_with('#') ? rest : text);
        }
    }

    void finish(StackBuilder &stack) override {
        if (first_line_ != 0)
            stack.refuse(first_line_, "starts a stack that has no count");
    }

    void set_unit(Profile &profile) const override { profile.unit = unit_; }

private:
    using Side = StackBuilder::Side;

    void read_title(string_view text) {
        constexpr uint64_t second = 1'000'000'000;
        if (words::skip(text, "Sampling at ")) {
            const uint64_t rate = take_number(text).value_or(0);
            unit_ = {"samples", rate != 0 && text.starts_with(" Hertz") ? second / rate : 0,
                     "nanoseconds"};
        } else if (text.starts_with("Tracing ")) {
            unit_.name = words::contains(text, "time (us)") ? "microseconds" : "events";
        }
    }

    void read_wakeup(string_view label, string_view name, bool is_first, StackBuilder &stack) {
        unit_.name = "microseconds";
        // offwaketime starts with the waker, and puts an ID after each name.
        if (is_first == (label == "waker:"))
            words::take_last_word(name);
        name = without_bytes_notation(name);
        is_in_waker_ = is_first && label == "waker:";
        if (is_first)
            stack.add_inner_thread(name);
        else
            stack.origin.thread = name;
        stack.origin.comms.emplace_back(name);
    }

    Unit unit_{"counts"};
    uint64_t first_line_ = 0; // of the current stack; zero between stacks
    Side side_ = Side::kernel;
    bool is_in_waker_ = false;
};

} // namespace

std::unique_ptr<TextForm> as_bcc(Head head) {
    // perf indents an address that has only decimal digits further than this.
    constexpr size_t deepest = 8;
    for (size_t i = 1; i < head.size(); ++i) {
        const TextLine &count = head[i], &before = head[i - 1];
        if (count.indentation == 0 || before.indentation == 0 || !parse_number(count.text))
            continue;
        string_view text = before.text;
        const bool follows_thread =
            is_wakeup_label(words::take_word(text)) || ThreadLine(before.text).id;
        if (follows_thread ||
            (!count.starts_with_tab && count.indentation > before.indentation &&
             count.indentation <= deepest && (i + 1 == head.size() || head[i + 1].text.empty())))
            return std::make_unique<Bcc>();
    }
    return nullptr;
}

} // namespace ksr
