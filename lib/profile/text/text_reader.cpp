// SPDX-License-Identifier: MIT
#include "base/failure.hpp"
#include "base/input.hpp"
#include "base/words.hpp"
#include "profile/progress_line.hpp"
#include "profile/text/text_forms.hpp"

namespace ksr {
namespace {

// Enough to tell the form by.
constexpr size_t head_size = 1 << 16;
// A whole map is one line, so JSON is held in memory.
constexpr size_t json_limit = 1 << 28;

std::unique_ptr<TextForm> form_of(Head head, const SampleChoice &choice, const std::string &name) {
    std::unique_ptr<TextForm> form = as_bpftrace(head, choice.event);
    for (const auto as_form : {as_bcc, as_uniq_counts, as_perf_script, as_folded})
        if (!form)
            form = as_form(head);
    if (form)
        return form;
    if (std::ranges::all_of(head,
                            [](auto &line) { return line.text.empty() || line.may_be_comment(); }))
        throw Failure(exit_bad_input, name + " has no samples");
    throw Failure(exit_bad_input,
                  name + " has no stacks that ksymres knows: give perf.data, the text of perf "
                         "script, bpftrace or BCC, or folded stacks such as \"main;read 12\"");
}

void read_lines(std::string_view block, Input &input, uint64_t size, TextForm &form,
                StackBuilder &stack) {
    uint64_t number = 0, done = 0;
    ProgressLine progress;
    for (; !block.empty(); block = input.next_block()) {
        require_text(block, input.name());
        progress.show("reading " + input.name(), done += block.size(), size);
        // What follows the last end of a line is the last line of all, or a part of a long one.
        const std::string unended(block.substr(block.find_last_of("\r\n") + 1));
        for (block.remove_suffix(unended.size()); !block.empty();)
            form.read({words::take_any_line(block), ++number}, stack);
        if (unended.empty())
            continue;
        if (!input.next_block().empty())
            stack.refuse(number + 1,
                         "is longer than the limit of " + describe_size(Input::longest_block));
        return form.read({unended, number + 1}, stack);
    }
}

std::unique_ptr<TextForm> read_json(const std::string &json, const SampleChoice &choice,
                                    StackBuilder &stack) {
    const std::vector<MapEntry> entries = read_bpftrace_json(json, stack);
    std::vector<TextLine> lines;
    for (const MapEntry &entry : entries)
        for (std::string_view text = entry.text; !text.empty();)
            lines.emplace_back(take_line(text), entry.line);
    std::unique_ptr<TextForm> form = as_bpftrace(lines, choice.event);
    for (const TextLine &line : form ? Head(lines) : Head())
        form->read(line, stack);
    return form;
}

} // namespace

void read_stack_text(Input &input, uint64_t size, const ReadOptions &options, Profile &profile) {
    std::string start;
    for (std::string_view block; start.size() < head_size && !(block = input.next_block()).empty();)
        start += block;
    require_text(start, input.name());
    std::vector<TextLine> head;
    for (std::string_view rest = start; !rest.empty();)
        head.emplace_back(words::take_any_line(rest), head.size() + 1);

    TextNames names(start, options, profile);
    StackBuilder stack(input.name(), options.choice, names, profile);
    std::unique_ptr<TextForm> form;
    if (is_bpftrace_json(head)) {
        form = read_json(start + input.read_all(json_limit), options.choice, stack);
    } else {
        form = form_of(head, options.choice, input.name());
        read_lines(start, input, size, *form, stack);
    }
    if (!form)
        return;
    form->finish(stack);
    stack.finish();
    form->set_unit(profile);
    names.finish();
}

} // namespace ksr
