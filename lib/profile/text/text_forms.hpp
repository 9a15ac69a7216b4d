// SPDX-License-Identifier: MIT
//
// The ways in which profilers group lines into stacks with counts.
#pragma once

#include "profile/event_filter.hpp"
#include "profile/text/text_names.hpp"

#include <memory>

namespace ksr {

struct TextLine {
    std::string_view text; // trimmed
    size_t indentation;    // in bytes
    bool starts_with_tab;

    explicit TextLine(std::string_view line);
};

// Gathers one stack at a time for a profile.
class StackBuilder {
public:
    using Side = TextNames::Side;

    StackBuilder(TextNames &names, EventFilter &filter, Profile &profile)
        : names_(names), filter_(filter), profile_(profile) {}

    // Innermost first.
    void add_frame(std::string_view text) { frames_.push_back(names_.frame_of(text)); }
    // Between a kernel's stack and a program's, which may come in either order.
    void end_part(Side usual);
    bool has_frames() const { return !frames_.empty() || !locations_.empty(); }

    // Either of these starts the next stack.
    void count(uint64_t count, Side usual, std::string_view event = {});
    void discard();

    std::string process; // empty if there is none

private:
    TextNames &names_;
    EventFilter &filter_;
    Profile &profile_;
    std::vector<TextNames::Frame *> frames_;
    std::vector<uint32_t> locations_;
    bool has_kernel_part_ = false;
};

class TextForm {
public:
    virtual ~TextForm() = default;
    // False for a line that may have held samples, but is not understood.
    virtual bool read(const TextLine &line, StackBuilder &stack) = 0;
    virtual void finish(StackBuilder & /*stack*/) {}
};

// Each gives null unless the first lines of a text are in its form.
std::unique_ptr<TextForm> as_bpftrace(std::span<const TextLine> head);
std::unique_ptr<TextForm> as_perf_script(std::span<const TextLine> head, bool by_period);
std::unique_ptr<TextForm> as_bcc(std::span<const TextLine> head);
std::unique_ptr<TextForm> as_folded(std::span<const TextLine> head);

} // namespace ksr
