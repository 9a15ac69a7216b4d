// SPDX-License-Identifier: MIT
#pragma once

#include "oops/text/forms.hpp"
#include "oops/text/frame_syntax.hpp"
#include "oops/text/known_modules.hpp"
#include "oops/text/line_prefix.hpp"
#include "oops/text/return_address.hpp"

#include <optional>
#include <string>
#include <vector>

namespace ksr {

// Finds frames in oopses, reports, traces and profiles. Give it every line, in order, as plain
// text: whether an address is a return address depends on the lines before.
class FrameScanner {
public:
    // No kernel or profiler writes a longer line that has a frame.
    static constexpr size_t longest_line = 4096;

    explicit FrameScanner(TargetQuery target = {}) : target_(std::move(target)) {}

    // Appends the kernel's frames. The line has no newline.
    void scan(std::string_view line, const Message &prefixed, std::vector<TextFrame> &frames);

    // ARM, MIPS and old kernels raise a warning by a call, and the others by a trap.
    bool warnings_are_calls = false;
    KnownModules modules;

private:
    // A register's frame, which later lines repeat.
    struct FaultFrame {
        std::string name; // if the line was cut, what is left of it
        uint64_t position = 0;
        uint64_t line = 0;
        bool is_set = false;
        bool is_cut = false;
        bool is_return_address = false;
        uint64_t address = 0; // if a later line gave it
    };
    enum class Stack { none, printed, sampled };
    struct Context;

    bool classify(TextFrame &frame, const Context &context);
    void classify_unknown_form(TextFrame &frame, const Context &context);
    bool is_in_sampled_stack(const TextFrame &frame, const Context &context) const;
    void follow_stack(TextFrame &frame, const Context &context, bool is_first_exact);
    bool repeats_fault(const TextFrame &frame) const;
    void note_inner(std::string_view name);
    void note_register(TextFrame &frame, Role role);
    void mark_if_cut(TextFrame &frame, const Context &context) const;
    std::optional<TextFrame> unusable_frame(std::string_view message, bool is_stamped) const;
    void read_other_line(std::string_view message, bool is_stamped);
    void place(TextFrame &frame, Stack kind);

    TargetQuery target_;
    std::vector<TextFrame> found_;
    std::string carried_; // the text since the last frame, in case a line was wrapped
    std::string label_;   // that text, and what the line has before the frame
    uint64_t line_number_ = 0;
    uint64_t last_stamp_ = UINT64_MAX / 2; // a line's number
    uint64_t last_frame_line_ = UINT64_MAX / 2;

    Stack open_ = Stack::none;
    bool has_heading_ = false; // such as Call Trace:
    uint64_t stacks_ = 0;
    uint32_t depth_ = 0;
    bool had_size_ = false;   // the stack's last frame
    bool had_object_ = false; // the same
    InnerFrame inner_ = InnerFrame::ordinary;
    FaultFrame fault_;
    bool in_warning_ = false;
};

} // namespace ksr
