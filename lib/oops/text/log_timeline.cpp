// SPDX-License-Identifier: MIT
#include "oops/text/log_timeline.hpp"

#include "base/words.hpp"
#include "core/grammar.hpp"

#include <utility>

namespace ksr {
namespace {

using namespace words;

// The headline of a report is a few lines above the line that names the release.
size_t start_of_report(string_view text, size_t position) {
    constexpr size_t reach = 1024;
    const size_t first = position - std::min(position, reach);
    const string_view above = text.substr(first, position - first);
    size_t start = above.rfind("WARNING:");
    if (const size_t bug = above.rfind("BUG:"); start == npos || (bug != npos && bug > start))
        start = bug;
    return start == npos ? position : first + start;
}

} // namespace

std::optional<Anchor> Anchor::of(const TextFrame &frame) {
    if (frame.name.empty() || frame.address == 0 || frame.is_user ||
        frame.doubt != FrameDefect::none || !frame.module.empty() || is_bpf_name(frame.name))
        return std::nullopt;
    return Anchor{std::string(frame.name), frame.address,
                  frame.has_offset ? std::optional(frame.offset) : std::nullopt, frame.size,
                  frame.is_loose};
}

std::optional<std::string> Boot::contradicts_build(const ksymres_kernel &kernel) const {
    if (!build_id.empty() && kernel.build_id && build_id != kernel.build_id)
        return "the text is from build " + build_id + ", but the symbols are from " +
               kernel.build_id;
    return release.empty() ? std::nullopt : contradiction({Clue::release, 0, release}, kernel);
}

std::optional<std::string> Boot::contradicts_boot(const ksymres_kernel &kernel) const {
    std::optional<std::string> reason;
    if (!boot_id.empty())
        reason = contradiction({Clue::named_boot, 0, boot_id}, kernel);
    if (!reason && kernel_offset)
        reason = contradiction(*kernel_offset, kernel);
    // Two boots of one kernel look alike, but only the last can be the one that is running.
    if (!reason && ended && kernel.boot_id && boot_id.empty() && !kernel_offset)
        reason = "part of the text is from an earlier boot";
    return reason;
}

// Of the line that holds a byte of the plain text.
uint64_t LogTimeline::position_of(string_view text, size_t index) const {
    const size_t newline = text.find_last_of("\r\n", index);
    return length_ + (newline == npos ? 0 : plain_.end_of(newline));
}

Boot &LogTimeline::begin_boot(uint64_t start) {
    Boot &last = boots_.back();
    Boot next{.start = std::max(start, last.start), .version = last.version + 1};
    const auto later = std::ranges::lower_bound(last.anchors, start, {}, &Anchor::position);
    next.anchors.assign(later, last.anchors.end());
    last.anchors.erase(later, last.anchors.end());
    ++last.version;
    anchors_wanted_ = first_anchors;
    return next.start == last.start ? last = std::move(next) : boots_.emplace_back(std::move(next));
}

void LogTimeline::read_release(string_view text, const Clue &clue) {
    const auto differs = [](const std::string &known, const std::string &told) {
        return !known.empty() && !told.empty() && known != told;
    };
    const Boot &last = boots_.back();
    if (clue.is_banner && (!last.release.empty() || last.boot_id.empty()))
        begin_boot(position_of(text, clue.position));
    else if (differs(last.release, clue.text) || differs(last.build_id, clue.build_id))
        begin_boot(position_of(text, start_of_report(text, clue.position)));
    Boot &boot = boots_.back();
    boot.release = clue.text;
    if (!clue.build_id.empty())
        boot.build_id = clue.build_id;
    boot.is_from_kernel = true;
    // Reports that are pasted together may be from different boots, and only their names can tell.
    constexpr size_t each_report = 8, most_anchors = 256;
    if (boot.anchors.size() < most_anchors)
        anchors_wanted_ = std::max(anchors_wanted_, each_report);
}

void LogTimeline::read_clue(string_view text, const Clue &clue) {
    Boot &last = boots_.back();
    switch (clue.kind) {
    case Clue::release:
        read_release(text, clue);
        break;
    case Clue::named_boot:
        if (clue.text == last.boot_id)
            return;
        begin_boot(position_of(text, clue.position)).boot_id = clue.text;
        break;
    case Clue::kernel_offset:
        // A second panic is from a second boot.
        if (last.kernel_offset && last.kernel_offset->slide != clue.slide) {
            const Boot before = last;
            Boot &next = begin_boot(last_offset_clue_);
            next.release = before.release;
            next.build_id = before.build_id;
        }
        boots_.back().kernel_offset = clue;
        last_offset_clue_ = position_of(text, clue.position) + 1;
        break;
    case Clue::report:
        last.is_from_kernel = true;
        break;
    case Clue::warning_call:
        last.warns_by_call = true;
        break;
    }
    ++boots_.back().version;
}

// From the lines that start in this part of the text.
void LogTimeline::read_anchors(string_view text, size_t start, size_t end) {
    // A name beside an address has an offset or brackets, or crash's "at" is between them.
    const auto is_sign = [](Lanes a, Lanes b, Lanes c, Lanes d) {
        return (a == '+') | ((a == '<') & (b != '-') & (c != '>')) |
               ((a == '(') & ((b == '[') | (b == '/') | (b == c) | (c == 'x'))) |
               ((a == 'a') & (b == 't') & (c == ' ') &
                (in_range(d, 'b', 'f') | in_range(d, '0', '9')));
    };
    if (anchors_wanted_ == 0)
        return;
    size_t done = 0;
    text = text.substr(start, end - start);
    for_each_match(text, is_sign, [&](size_t at) {
        if (at < done || anchors_wanted_ == 0)
            return;
        const size_t first = done + (text.substr(done, at - done).rfind('\n') + 1);
        done = std::min(text.find('\n', at), text.size());
        const string_view line = without_newline(text.substr(first, done - first));
        // Any word of eight digits will do here. perf's offsets in files are shorter yet.
        found_.clear();
        scan_addresses(line, found_, {.word_size = 4});
        scan_addresses(line, found_);
        const auto is_named = [&](const FoundAddress &found) {
            return may_have_name(line, found.position, found.position + found.length);
        };
        constexpr size_t longest_line = 1024;
        if (line.size() > longest_line || !(std::ranges::any_of(found_, is_named) ||
                                            line.starts_with('\t') || contains(line, "[<000")))
            return;
        frames_.clear();
        find_frames(line, target_, frames_);
        Boot &boot = boots_.back();
        for (const TextFrame &frame : frames_) {
            std::optional<Anchor> anchor = Anchor::of(frame);
            if (!anchor || anchors_wanted_ == 0)
                continue;
            --anchors_wanted_;
            anchor->position = length_ + plain_.start_of(start + first);
            boot.anchors.push_back(std::move(*anchor));
            ++boot.version;
        }
    });
}

void LogTimeline::read(string_view block) {
    const string_view text = plain_.undo(block);
    size_t done = 0;
    for (const Clue &clue : find_clues(text)) {
        const size_t line =
            done +
            (text.substr(done, clue.position - std::min(done, clue.position)).rfind('\n') + 1);
        read_anchors(text, std::exchange(done, line), line);
        read_clue(text, clue);
    }
    read_anchors(text, done, text.size());
    if (plain_.is_original() && !plain_parts_.empty() && plain_parts_.back().second == length_)
        plain_parts_.back().second += block.size();
    else if (plain_.is_original())
        plain_parts_.emplace_back(length_, length_ + block.size());
    length_ += block.size();
}

bool LogTimeline::is_plain(uint64_t start, uint64_t end) {
    boot_at(start);
    return !plain_parts_.empty() && plain_parts_.front().first <= start &&
           end <= plain_parts_.front().second;
}

const Boot &LogTimeline::boot_at(uint64_t position) {
    while (!plain_parts_.empty() && plain_parts_.front().second <= position)
        plain_parts_.pop_front();
    while (boots_.size() > 1 && boots_[1].start <= position)
        boots_.pop_front();
    boots_.front().ended = boots_.size() > 1;
    return boots_.front();
}

} // namespace ksr
