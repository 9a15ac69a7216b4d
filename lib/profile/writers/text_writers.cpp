// SPDX-License-Identifier: MIT
#include "base/escape.hpp"
#include "profile/writers/labels.hpp"
#include "profile/writers/writers.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

namespace ksr {
namespace {

struct FunctionCounts {
    const Labels::Label *label;
    uint64_t self = 0;
    uint64_t total = 0;
    const StackCounts::Stack *counted = nullptr; // so that recursion counts once
};

std::vector<FunctionCounts> count_rows(const Profile &profile, const Labels &labels) {
    std::vector<FunctionCounts> rows;
    rows.reserve(labels.all().size());
    for (const Labels::Label &label : labels.all())
        rows.push_back({&label});
    std::vector<uint32_t> frames;
    for (const StackCounts::Stack &stack : profile.stacks.all()) {
        labels.expand(stack.frames(), frames);
        // After a wake-up's functions comes the name of the other thread.
        if (rows[frames.back()].label->text.empty() && frames.size() > 1)
            frames.pop_back();
        rows[frames.back()].self += stack.count;
        for (const uint32_t frame : frames)
            if (std::exchange(rows[frame].counted, &stack) != &stack)
                rows[frame].total += stack.count;
    }
    std::erase_if(
        rows, [](const FunctionCounts &row) { return row.total == 0 || row.label->text.empty(); });
    std::ranges::stable_sort(rows, std::greater(), [](const FunctionCounts &row) {
        return std::pair(row.self, row.total);
    });
    return rows;
}

} // namespace

void put_top(Output &output, const Profile &profile, size_t most_rows) {
    const Labels labels(profile, [](const Function &function, bool) {
        return function.kind == FrameKind::process ? "" : printable(function.label());
    });
    const std::vector<FunctionCounts> rows = count_rows(profile, labels);
    const uint64_t all = profile.stacks.total();
    const int width = std::max<int>(std::to_string(all).size(), 5);
    constexpr size_t longest = 128;

    output.put("# " + std::to_string(all) + " " + printable(profile.unit.name) +
               (profile.event.empty() ? "" : " of " + printable(profile.event)) + "\n");
    output.keep(std::snprintf(output.room(longest), longest, "%*s %7s  %*s %7s  function\n", width,
                              "self", "self%", width, "total", "total%"));
    for (const FunctionCounts &row : std::span(rows).first(std::min(rows.size(), most_rows))) {
        output.keep(std::snprintf(
            output.room(longest), longest, "%*" PRIu64 " %6.2f%%  %*" PRIu64 " %6.2f%%  ", width,
            row.self, 100.0 * row.self / all, width, row.total, 100.0 * row.total / all));
        output.put(row.label->text);
        output.put('\n');
    }
    if (rows.size() > most_rows)
        output.put("# and " + std::to_string(rows.size() - most_rows) +
                   " more, which a pipe or a file gets\n");
}

void put_folded(Output &output, const Profile &profile) {
    const Labels labels(profile, [](const Function &function, bool is_inlined) {
        std::string text = printable(function.name).append(function.guess_mark());
        std::ranges::replace(text, ';', ':');
        return text + (is_inlined ? "_[i]" : function.kind >= FrameKind::kernel ? "_[k]" : "");
    });
    const StackCounts stacks = labels.sorted_stacks();
    for (const StackCounts::Stack &stack : stacks.all()) {
        for (const uint32_t &frame : stack.frames()) {
            output.put(labels.all()[frame].text);
            output.put(&frame == &stack.frames().back() ? ' ' : ';');
        }
        output.put_decimal(stack.count);
        output.put('\n');
    }
}

} // namespace ksr
