// SPDX-License-Identifier: MIT
#pragma once

#include "profile/text/text_names.hpp"

namespace ksr {

struct TextLine {
    std::string_view text; // trimmed
    uint64_t number;
    size_t indentation; // in bytes
    bool starts_with_tab;

    TextLine(std::string_view line, uint64_t line_number);
    // A thread's name may start so too.
    bool may_be_comment() const { return indentation == 0 && text.starts_with('#'); }
};

// Gathers one stack of a text at a time, and counts it if it passes the filters.
class StackBuilder {
public:
    using Side = TextNames::Side;

    // What the text says of the stack, apart from its frames.
    struct Origin {
        std::string thread; // the outermost frame, unless it is empty
        // For the filters. A bpftrace map may have several keys that could be these.
        std::vector<std::string> comms;
        std::vector<uint64_t> pids;
        std::optional<uint64_t> time;
        std::optional<uint64_t> period;

        void set_thread(std::string_view name) { comms = {thread = name}; }
    };

    StackBuilder(std::string input_name, const SampleChoice &choice, TextNames &names,
                 Profile &profile)
        : input_name_(std::move(input_name)), choice_(choice), names_(names), filter_(choice),
          profile_(profile) {}

    // Innermost first.
    void add_frame(std::string_view text) { frames_.push_back(names_.frame_of(text)); }
    // Between a kernel's stack and a program's, which may come in either order.
    void end_part(Side usual);
    // For wake-ups, which have two threads. The inner one's name comes first, and perhaps its
    // stack.
    void add_inner_thread(std::string_view name);
    void end_waker_stack();
    bool has_frames() const { return !frames_.empty() || !locations_.empty(); }

    // Either of these starts the next stack.
    void count(uint64_t count, Side usual, std::string_view event = {});
    void discard();

    const EventFilter &filter() const { return filter_; }
    // No sample may be lost, so this is a Failure unless the line cannot have held one.
    void skip(const TextLine &line);
    [[noreturn]] void refuse(uint64_t line, const std::string &problem) const;
    void finish();

    Origin origin;

private:
    bool passes_filters() const;

    std::string input_name_;
    const SampleChoice &choice_;
    TextNames &names_;
    EventFilter filter_;
    Profile &profile_;
    uint64_t skipped_ = 0;
    uint64_t first_skipped_ = 0;

    std::vector<TextNames::Frame *> frames_;
    std::vector<uint32_t> locations_;
    size_t inner_size_ = 0; // how many of the locations are the inner thread's
    bool has_kernel_part_ = false;
};

} // namespace ksr
