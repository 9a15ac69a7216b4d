// SPDX-License-Identifier: MIT
#include "profile/text/stack_builder.hpp"

#include "base/failure.hpp"
#include "base/input.hpp"
#include "base/words.hpp"

#include <algorithm>

namespace ksr {

TextLine::TextLine(std::string_view line, uint64_t line_number) : number(line_number) {
    line = without_mark(line);
    text = words::trim_pasted(line);
    indentation = text.empty() ? 0 : text.data() - line.data();
    starts_with_tab = line.starts_with('\t');
}

void StackBuilder::end_part(Side usual) {
    const size_t earlier = locations_.size();
    // Of two that could be the kernel's, the first is.
    const bool is_kernel =
        names_.append(frames_, has_kernel_part_ ? Side::user : usual, locations_) == Side::kernel;
    if (is_kernel && !std::exchange(has_kernel_part_, true))
        std::rotate(locations_.begin() + inner_size_, locations_.begin() + earlier,
                    locations_.end());
    frames_.clear();
}

void StackBuilder::add_inner_thread(std::string_view name) {
    if (!name.empty())
        locations_.push_back(profile_.location_of({FrameKind::process, name}));
    inner_size_ = locations_.size();
}

// offwaketime prints the waker's user frames before its kernel frames, and keeps that order.
void StackBuilder::end_waker_stack() {
    size_t user_depth = frames_.size();
    while (user_depth > 0 && frames_[user_depth - 1]->side != Side::user &&
           !frames_[user_depth - 1]->was_unknown)
        --user_depth;
    names_.append(std::span(frames_).first(user_depth), Side::user, locations_);
    names_.append(std::span(frames_).subspan(user_depth), Side::kernel, locations_);
    frames_.clear();
    inner_size_ = locations_.size();
    has_kernel_part_ = false;
}

bool StackBuilder::passes_filters() const {
    const auto require_shown = [&](bool is_needed, bool is_shown, const char *complaint) {
        if (is_needed && !is_shown)
            throw Failure(exit_bad_input, complaint);
    };
    require_shown(choice_.by_period, origin.period.has_value(),
                  "--period goes with perf's samples, and the text shows no periods");
    require_shown(choice_.times.has_value(), origin.time.has_value(),
                  "--time: the text shows no times");
    require_shown(!choice_.comms.empty(), !origin.comms.empty(),
                  "--comm: the text shows no names of threads");
    require_shown(!choice_.pids.empty(), !origin.pids.empty(),
                  "--pid: the text shows no process IDs, or only those of threads; "
                  "perf script -F +pid shows them");
    return choice_.has_time(origin.time.value_or(0)) &&
           (choice_.comms.empty() ||
            std::ranges::any_of(origin.comms,
                                [&](auto &comm) { return choice_.has_comm(comm); })) &&
           (choice_.pids.empty() ||
            std::ranges::any_of(origin.pids, [&](uint64_t pid) { return choice_.has_pid(pid); }));
}

void StackBuilder::count(uint64_t count, Side usual, std::string_view event) {
    if (filter_.keeps(event) && passes_filters()) {
        end_part(usual);
        // As for a kernel stack that was asked for while a program ran.
        if (locations_.size() == inner_size_)
            locations_.push_back(profile_.location_of({FrameKind::user, "[no stack]"}));
        if (!origin.thread.empty())
            locations_.push_back(profile_.location_of({FrameKind::process, origin.thread}));
        if (origin.period)
            filter_.add_period(*origin.period);
        profile_.stacks.add(locations_, choice_.by_period ? origin.period.value_or(0) : count);
    }
    discard();
}

void StackBuilder::discard() {
    frames_.clear();
    locations_.clear();
    origin = {};
    inner_size_ = 0;
    has_kernel_part_ = false;
}

void StackBuilder::skip(const TextLine &line) {
    const bool is_message =
        std::ranges::any_of(std::array{"WARNING: ", "Warning:", "[ perf record: ", "Processed ",
                                       "Tracing ", "Sampling at "},
                            [&](const char *start) { return line.text.starts_with(start); });
    if (words::contains(line.text, ";") ||
        (!is_message && std::ranges::any_of(line.text, words::is_digit)))
        refuse(line.number, "is not understood, and may hold samples");
    if (skipped_++ == 0)
        first_skipped_ = line.number;
}

void StackBuilder::refuse(uint64_t line, const std::string &problem) const {
    throw Failure(exit_bad_input, input_name_ + ": line " + std::to_string(line) + " " + problem);
}

void StackBuilder::finish() {
    if (skipped_ != 0)
        warn(input_name_ + ": line " + std::to_string(first_skipped_) + " holds no sample" +
             (skipped_ == 1 ? "" : ", nor do " + std::to_string(skipped_ - 1) + " more"));
    filter_.finish(profile_);
}

} // namespace ksr
