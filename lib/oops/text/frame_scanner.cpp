// SPDX-License-Identifier: MIT
#include "oops/text/frame_scanner.hpp"

#include "base/words.hpp"

#include <utility>

namespace ksr {

using namespace words;

// The text around one frame.
struct FrameScanner::Context {
    string_view before; // since the last frame, or the start of the message
    string_view after;
    bool is_stamped;
    bool is_first; // on its line

    bool is_alone() const { return is_first && trim(before).empty(); }
    // Log collectors stamp a tracer's lines too, but those are indented further.
    bool is_printed() const {
        return is_stamped && !before.starts_with("    ") && !before.starts_with('\t');
    }
};

namespace {

bool is_raw(const TextFrame &frame) {
    return !frame.has_offset && frame.address != 0;
}

// The same in a register and in the trace that repeats it.
uint64_t position_of(const TextFrame &frame) {
    return frame.has_offset ? frame.offset : frame.address;
}

bool is_deep(string_view indentation) {
    return indentation.size() >= 4 || contains(indentation, "\t");
}

// Whether a line with nothing that can be read is still a frame of a sampled stack, as [unknown],
// a user's address and a name alone are.
bool holds_place(string_view message) {
    if (!is_deep(take(message, is_blank)))
        return false;
    const string_view word = take(message, [](char c) { return !is_blank(c); });
    return (word.size() >= 6 && consists_of(word, is_hex)) || word.starts_with("0x") ||
           word == "[unknown]" ||
           (trim(message).empty() && !word.empty() && (is_letter(word[0]) || word[0] == '_'));
}

// The foo of ARM's "foo from" or "(foo) from". Empty for a module's.
string_view callee_in(string_view text) {
    skip_back(text = trim_back(text), "from");
    skip_back(text = trim_back(text), ")");
    return take_back(text, is_in_name);
}

bool is_label_line(string_view text) {
    const Form *form = find_form(text, "");
    return form && (form->flags & Form::above);
}

} // namespace

void FrameScanner::place(TextFrame &frame, Stack kind) {
    if (kind == Stack::none || open_ != kind) {
        ++stacks_;
        depth_ = 0;
    }
    open_ = kind;
    frame.stack = stacks_ - 1;
    frame.depth = depth_++;
}

// Profilers indent their stacks, perhaps behind a prefix of their own or of a log collector.
bool FrameScanner::is_in_sampled_stack(const TextFrame &frame, const Context &context) const {
    string_view lead = context.before;
    const string_view indentation = take_back(lead, is_blank);
    if (!context.is_first)
        return false;
    // Web pages drop indentation. BCC's frames may be Python's b'...'.
    if (lead.empty())
        return is_deep(indentation) || frame.has_object || frame.is_decimal ||
               (frame.has_offset && (open_ == Stack::sampled || indentation.size() >= 2));
    if (skip_back(lead, "b'"))
        return is_deep(take_back(lead, is_blank));
    // perf pads the address of a sample that has no stack, after "cycles:".
    return contains(indentation, "\t") ||
           (is_deep(indentation) &&
            !(lead.ends_with(':') && frame.address != 0 && !frame.is_prefixed));
}

bool FrameScanner::repeats_fault(const TextFrame &frame) const {
    if (!fault_.is_set || fault_.is_cut)
        return fault_.is_set && frame.name.starts_with(fault_.name);
    // Wrapping may have taken the start of the name from the register's line.
    const bool is_same_name = !fault_.name.empty() && frame.name.ends_with(fault_.name);
    return frame.has_offset ? frame.offset == fault_.position && is_same_name
                            : frame.address == fault_.position || frame.address == fault_.address;
}

void FrameScanner::note_inner(string_view name) {
    inner_ = as_inner_frame(name, open_ == Stack::sampled);
}

void FrameScanner::follow_stack(TextFrame &frame, const Context &context, bool is_first_exact) {
    const auto mark = [&](FrameDefect why) {
        frame.defect = frame.defect == FrameDefect::none ? why : frame.defect;
    };
    const bool is_fault = repeats_fault(frame);
    frame.is_return_address = is_fault ? fault_.is_return_address : !is_first_exact;
    if (is_fault && fault_.is_cut)
        mark(FrameDefect::after_cut);
    // powerpc and s390 mark a guess in ways of their own.
    frame.is_unreliable |= contains(context.after, "(unreliable)") ||
                           (frame.is_bracketed && context.before.ends_with('('));
    if (frame.is_unreliable)
        return;
    // In a later stack, the same place can be that of a call.
    fault_.is_set &= !is_fault;
    if (!is_return_address_after(inner_) && !frame.name.starts_with("asm_"))
        frame.is_return_address = false;
    if (inner_ == InnerFrame::no_return && frame.has_offset && frame.offset == 0 &&
        frame.depth != 0)
        mark(FrameDefect::past_end);
    if (inner_ == InnerFrame::unknown)
        mark(FrameDefect::after_cut);
    note_inner(frame.name);
}

void FrameScanner::note_register(TextFrame &frame, Role role) {
    const auto raises_by_call = [&] {
        const Target target = target_ ? target_() : Target{};
        return warnings_are_calls || target.is(Architecture::arm, 4) ||
               target.architecture == Architecture::mips;
    };
    frame.is_return_address = role == Role::link || (role == Role::warning && raises_by_call());
    // Some architectures print a register twice: by name, and then as a number.
    const bool is_repeated =
        is_raw(frame) && fault_.is_set && !fault_.name.empty() && line_number_ - fault_.line <= 3;
    frame.is_loose |= is_repeated;
    if (role == Role::link || is_repeated)
        return;
    // s390's PSW has moved past the instruction that raised a warning.
    frame.is_return_address |= in_warning_ && frame.form->writer.starts_with("s390");
    inner_ = InnerFrame::ordinary;
    fault_ = {std::string(frame.name),          position_of(frame),     line_number_, true,
              frame.defect == FrameDefect::cut, frame.is_return_address};
}

// A line may be cut with no mark. The kernel always prints a size, and perf a file.
void FrameScanner::mark_if_cut(TextFrame &frame, const Context &context) const {
    if (!frame.has_offset || frame.size != 0 || frame.has_object || !frame.module.empty() ||
        !trim(context.after).empty() || frame.column + frame.name.size() >= frame.end)
        return;
    const bool is_from_kernel =
        context.is_printed() || has_heading_ || (fault_.is_set && context.before == " ") ||
        frame.is_unreliable ||
        (frame.form ? frame.form->role <= Role::link : open_ == Stack::printed && had_size_);
    // An offset of 0x17 that was cut to 0 reads as a decimal one.
    if ((is_from_kernel && (!frame.is_decimal || frame.offset == 0)) ||
        (open_ == Stack::sampled && had_object_))
        frame.defect = FrameDefect::cut;
}

// Only a line that has nothing but numbers or indentation before its frame can be part of a stack.
void FrameScanner::classify_unknown_form(TextFrame &frame, const Context &context) {
    string_view lead = context.before;
    take(lead, [](char c) { return !is_letter(c) || is_hex(c) || c == 'x'; });
    if (context.is_first && lead.empty() && !frame.is_loose &&
        (frame.follows_colon || !context.before.empty())) {
        place(frame, Stack::sampled);
        follow_stack(frame, context, frame.depth == 0);
    } else {
        place(frame, Stack::none);
    }
    // An address on a line of its own is a question about that very address.
    frame.is_form_unknown = !(is_raw(frame) && context.is_alone() && trim(context.after).empty() &&
                              last_frame_line_ + 1 != line_number_);
}

// False if it is no frame after all.
bool FrameScanner::classify(TextFrame &frame, const Context &context) {
    const Form *form = frame.form;
    const bool is_marked = frame.is_bracketed || frame.is_prefixed || frame.has_object ||
                           !frame.name.empty() || !frame.module.empty();
    const bool is_alone = context.is_alone() && (trim(context.after).empty() || frame.has_object ||
                                                 trim(context.after).starts_with('('));
    if (is_raw(frame)) {
        if (form && form->role == Role::fault && line_number_ - fault_.line <= 3)
            fault_.address = frame.address;
        // Registers, memory dumps and folded stacks are full of kernel addresses too.
        const bool is_listed = context.before.ends_with(';') || context.after.starts_with(';');
        if (is_listed || contains(context.before, "Kernel Offset") ||
            !(is_marked || (form ? form->flags & Form::bare : is_alone)))
            return false;
        frame.is_loose |= frame.name.empty() && !form && !frame.is_bracketed && !frame.has_object &&
                          frame.module.empty() && !is_alone;
    } else if (frame.is_decimal || (!frame.has_offset && frame.defect == FrameDefect::cut &&
                                    !context.before.ends_with("[<"))) {
        // Or it is arithmetic, or C++.
        string_view after = trim(context.after);
        if (!form && frame.address == 0 && !frame.has_object &&
            !((context.is_alone() || is_in_sampled_stack(frame, context)) &&
              (after.empty() || after[0] == '(' || is_cut_mark(after))))
            return false;
    }
    mark_if_cut(frame, context);

    const bool is_printed = frame.size != 0 || frame.is_bracketed || frame.is_unreliable ||
                            (has_heading_ && !frame.is_loose) ||
                            (context.is_printed() && is_alone && !frame.is_decimal);
    if (!form && !is_printed && !frame.has_object &&
        (frame.follows_colon || !is_in_sampled_stack(frame, context))) {
        classify_unknown_form(frame, context);
        return true;
    }
    // The kernel prints any pointer this way, so in a sentence it need not be a return address.
    frame.is_form_unknown = !form && frame.size != 0 && open_ != Stack::printed && !has_heading_ &&
                            !frame.is_bracketed && !frame.is_unreliable && !frame.has_object &&
                            !context.before.ends_with("  ") &&
                            std::ranges::any_of(context.before, is_letter);
    // SystemTap prints sizes too, and starts with the probed instruction.
    if (!form && (is_printed ? frame.has_object && context.is_alone()
                             : is_in_sampled_stack(frame, context))) {
        place(frame, Stack::sampled);
        follow_stack(frame, context, frame.depth == 0);
        return true;
    }
    switch (const Role role = form ? form->role : is_printed ? Role::traced : Role::exact) {
    case Role::fault:
    case Role::warning:
    case Role::link:
        place(frame, open_ == Stack::printed || has_heading_ ? Stack::printed : Stack::none);
        note_register(frame, role);
        return true;
    case Role::exact:
    case Role::call:
        place(frame, Stack::none);
        frame.is_return_address = role == Role::call;
        return true;
    case Role::numbered: {
        string_view label = trim(context.before);
        skip(label, "#");
        const bool is_first = take(label, is_hex).find_first_not_of('0') == npos;
        open_ = is_first ? Stack::none : open_;
        place(frame, Stack::sampled);
        follow_stack(frame, context, is_first);
        return true;
    }
    case Role::traced:
        if (form && form->before == "from")
            if (const string_view callee = callee_in(label_); !callee.empty())
                note_inner(callee);
        place(frame, Stack::printed);
        follow_stack(frame, context, false);
        return true;
    case Role::callee:
        if (frame.size != 0)
            place(frame, Stack::printed);
        note_inner(frame.name);
        return frame.size != 0;
    case Role::data:
        break;
    }
    return false;
}

// A name whose line was cut, or a stack's name with no offset. It is only worth counting.
std::optional<TextFrame> FrameScanner::unusable_frame(string_view message, bool is_stamped) const {
    string_view lead = trim_back(message);
    const bool is_cut = skip_back(lead, ">") && !contains(lead, "<");
    const string_view name = take_back(lead, is_in_name);
    if (name.empty() || is_digit(name[0]))
        return std::nullopt;
    const string_view mark = trim(lead);
    if (is_cut && (mark.empty() || mark == "?") && (open_ != Stack::none || has_heading_))
        return TextFrame{.name = name, .defect = FrameDefect::cut};
    if (!is_cut &&
        (mark == "=>" || (mark.empty() && !is_stamped && is_deep(lead) && contains(name, "_"))))
        return TextFrame{.name = name, .defect = FrameDefect::no_offset};
    return std::nullopt;
}

void FrameScanner::read_other_line(string_view message, bool is_stamped) {
    modules.read_line(message);
    if (contains(message, "---["))
        fault_.is_set = false;

    // What is left of a frame whose line was cut within the name.
    string_view lead = trim_back(message);
    const bool has_mark = skip_back(lead, ">") && !contains(lead, "<");
    const string_view name = take_back(lead, is_in_name);
    const bool is_alone = trim(lead).empty();
    const Form *form = is_alone || lead.size() > 160 ? nullptr : find_form(lead, "");
    if (form && form->role <= Role::warning && (has_mark || !consists_of(name, is_hex)) &&
        !(fault_.is_set && !fault_.is_cut && line_number_ - fault_.line <= 3))
        fault_ = {std::string(name), 0, line_number_, true, true};

    if (open_ != Stack::printed && !has_heading_ && !is_stamped && holds_place(message)) {
        TextFrame unread;
        place(unread, Stack::sampled);
    }
    // Only the kernel indents its frames by one space.
    const bool is_cut_frame = lead == " " && contains(name, "_");
    has_heading_ |= is_cut_frame;
    if (is_alone && !name.empty() && open_ != Stack::none && may_be_interrupt_entry(name)) {
        inner_ = is_interrupt_entry(name) && !has_mark ? InnerFrame::interrupt_entry
                                                       : InnerFrame::unknown;
        return;
    }
    // In a log with stamps, this is a piece of a wrapped line.
    if (is_stamped
            ? trim(message).empty()
            : line_number_ - last_stamp_ <= 3 && !message.empty() && !is_stack_heading(message))
        return;
    // x86 marks the end of the interrupt's stack after its entry. Other text may be a piece of the
    // next frame's line.
    const string_view start = trim_front(message);
    const bool may_be_piece = !is_stamped && open_ != Stack::sampled && !start.empty() &&
                              !is_within_stack(start) && !is_stack_heading(start) &&
                              !start.starts_with("---[") && inner_ != InnerFrame::ordinary;
    if (!start.starts_with("</") && !start.starts_with("<TASK") && !start.starts_with("<EOI"))
        inner_ = may_be_piece && inner_ != InnerFrame::no_return ? InnerFrame::unknown
                                                                 : InnerFrame::ordinary;

    if (is_stack_heading(message)) {
        has_heading_ = true;
        open_ = Stack::none;
    } else if (open_ == Stack::sampled) {
        // perf can put a source line under each frame, and blazesym its inlined calls.
        string_view rest = message;
        const bool is_indented = !take(rest, is_blank).empty();
        const string_view word = take(rest, [](char c) { return !is_blank(c); });
        if (!holds_place(message) &&
            !(is_indented && (word.find_first_of(":[") != npos || rest.starts_with(" at ") ||
                              rest.ends_with("[inlined]"))))
            open_ = Stack::none;
    } else if (!is_within_stack(message) && !(is_alone && has_mark) && !is_cut_frame) {
        open_ = Stack::none;
        has_heading_ = false;
    }
}

void FrameScanner::scan(string_view line, const Message &prefixed, std::vector<TextFrame> &frames) {
    if (line.size() > longest_line)
        return;
    ++line_number_;
    const string_view message = prefixed.text;
    const bool is_stamped = prefixed.is_stamped;
    if (is_stamped)
        last_stamp_ = line_number_;
    // A few labels have a line of their own.
    if (is_stamped && !(carried_.ends_with(":\n") && is_label_line(carried_)))
        carried_.clear();
    if (contains(message, "WARNING:") || contains(message, "---["))
        in_warning_ = contains(message, "WARNING:");

    found_.clear();
    size_t read = line.size() - message.size();
    const size_t skipped = prefixed.has_learnt_prefix ? read : 0;
    find_frames(line.substr(skipped), target_, found_);
    bool has_frame = false;
    for (TextFrame &frame : found_) {
        frame.start += skipped, frame.column += skipped, frame.end += skipped;
        read = std::min(read, frame.start);
        const Context context{line.substr(read, frame.start - read), line.substr(frame.end),
                              is_stamped, !has_frame};
        if (frame.is_user) {
            if (context.is_alone() && !line.ends_with("(inlined)"))
                place(frame, Stack::sampled);
            has_frame |= context.is_alone();
            continue;
        }
        label_.assign(has_frame ? "" : carried_.empty() ? "\n" : carried_).append(context.before);
        // Only ARM writes [<address>] (name), whether or not "from" is on the same line.
        const bool is_callee = is_raw(frame) && frame.is_bracketed && !frame.name.empty() &&
                               line[frame.end - 1] == ')';
        frame.form = find_form(label_, is_callee ? "from" : context.after);
        modules.complete(frame, context.after);
        const bool is_frame = classify(frame, context);
        if (is_frame) {
            had_size_ = frame.size != 0 || frame.defect == FrameDefect::cut;
            had_object_ = frame.has_object;
            frames.push_back(frame);
        }
        if (is_frame || (frame.form && frame.form->role >= Role::callee)) {
            has_frame = true;
            read = frame.end;
        }
    }

    if (has_frame) {
        carried_.clear();
        last_frame_line_ = line_number_;
        return;
    }
    if (open_ == Stack::sampled && trim_front(message).starts_with("0x") && !frames.empty() &&
        frames.back().stack == stacks_ - 1)
        frames.back().has_user_caller = true;
    if (std::optional<TextFrame> frame = unusable_frame(message, is_stamped)) {
        frame->start = frame->column = frame->name.data() - line.data();
        frame->end = frame->start + frame->name.size();
        frame->stack = stacks_ - (open_ != Stack::none);
        frame->depth = open_ != Stack::none ? depth_ : 0;
        frames.push_back(*frame);
    }
    read_other_line(message, is_stamped);
    constexpr size_t longest_label = 200;
    if (trim(message).empty() && !is_stamped)
        carried_.clear();
    else if (!trim(message).empty())
        carried_.append(message.substr(message.size() - std::min(message.size(), longest_label))) +=
            '\n';
    carried_.erase(0, carried_.size() - std::min(carried_.size(), longest_label));
}

} // namespace ksr
