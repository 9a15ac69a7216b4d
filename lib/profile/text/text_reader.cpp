// SPDX-License-Identifier: MIT
#include "base/failure.hpp"
#include "base/input.hpp"
#include "profile/progress_line.hpp"
#include "profile/text/text_forms.hpp"
#include "profile/text/words.hpp"

namespace ksr {
namespace {

// Enough to tell the form by.
constexpr size_t head_size = 1 << 16;

bool is_comment(const TextLine &line) {
    return line.indentation == 0 && line.text.starts_with('#');
}

std::unique_ptr<TextForm> form_of(std::string_view head, const SampleChoice &choice,
                                  const std::string &name) {
    if (trimmed(head).starts_with("{\"type\":"))
        throw Failure(exit_bad_input, name + " is bpftrace's JSON; run bpftrace without -f json");
    std::vector<TextLine> lines;
    while (!head.empty())
        if (const TextLine line(words::take_any_line(head)); !is_comment(line))
            lines.push_back(line);
    if (std::ranges::all_of(lines, &std::string_view::empty, &TextLine::text))
        throw Failure(exit_bad_input, name + " has no samples");

    std::unique_ptr<TextForm> form;
    for (const auto as_form : {as_bpftrace, as_bcc})
        if (!form)
            form = as_form(lines);
    if (std::unique_ptr<TextForm> script = form ? nullptr : as_perf_script(lines, choice.by_period))
        return script;
    if (!form && !(form = as_folded(lines)))
        throw Failure(exit_bad_input,
                      name + " has no stacks that ksymres knows: give perf.data, the text of perf "
                             "script, bpftrace or BCC, or folded stacks such as \"main;read 12\"");
    if (choice.by_period)
        throw Failure(exit_bad_input, "--period goes with perf's samples");
    return form;
}

} // namespace

TextLine::TextLine(std::string_view line) {
    line = without_mark(line);
    text = trimmed(line);
    indentation = text.empty() ? 0 : text.data() - line.data();
    starts_with_tab = line.starts_with('\t');
}

void StackBuilder::end_part(Side usual) {
    const size_t earlier = locations_.size();
    // Of two that could be the kernel's, the first is.
    const bool is_kernel =
        names_.append(frames_, has_kernel_part_ ? Side::user : usual, locations_) == Side::kernel;
    if (is_kernel && !std::exchange(has_kernel_part_, true))
        std::rotate(locations_.begin(), locations_.begin() + earlier, locations_.end());
    frames_.clear();
}

void StackBuilder::count(uint64_t count, Side usual, std::string_view event) {
    if (filter_.keeps(event)) {
        // As for a kernel stack that was asked for while a program ran.
        if (!has_frames())
            locations_.push_back(profile_.location_of({FrameKind::user, "[no stack]"}));
        end_part(usual);
        if (!process.empty())
            locations_.push_back(profile_.location_of({FrameKind::process, process}));
        profile_.stacks.add(locations_, count);
    }
    discard();
}

void StackBuilder::discard() {
    frames_.clear();
    locations_.clear();
    process.clear();
    has_kernel_part_ = false;
}

void read_stack_text(Input &input, const TextOptions &options, const SampleChoice &choice,
                     const OpenSymbols &open_symbols, Profile &profile) {
    std::string head;
    for (std::string_view block; head.size() < head_size && !(block = input.next_block()).empty();)
        head += block;
    require_text(head, input.name());
    const std::unique_ptr<TextForm> form = form_of(head, choice, input.name());

    TextNames names(head, open_symbols, profile);
    EventFilter filter(choice);
    StackBuilder stack(names, filter, profile);
    uint64_t number = 0, skipped = 0, first_skipped = 0, done = 0;
    std::optional<ProgressLine> progress(std::in_place);
    bool is_line_cut = false;
    for (std::string_view block = head; !block.empty(); block = input.next_block()) {
        require_text(block, input.name());
        if (std::exchange(is_line_cut,
                          !words::is_space(block.back()) || words::is_blank(block.back())))
            throw Failure(exit_bad_input, input.name() + ": line " + std::to_string(number) +
                                              " is longer than the limit of " +
                                              describe_size(Input::longest_block));
        progress->show("reading " + input.name(), done += block.size(), options.size);
        while (!block.empty()) {
            const TextLine line(words::take_any_line(block));
            ++number;
            if (!is_comment(line) && !form->read(line, stack) && skipped++ == 0)
                first_skipped = number;
        }
    }
    form->finish(stack);
    progress.reset();

    if (skipped != 0)
        warn(input.name() + ": line " + std::to_string(first_skipped) + " was not understood" +
             (skipped == 1 ? "" : ", nor were " + std::to_string(skipped - 1) + " more"));
    if (stack.has_frames())
        warn(input.name() + " ends within a stack, which is not counted");
    filter.finish(profile);
    names.finish(options);
}

} // namespace ksr
