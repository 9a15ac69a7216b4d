// SPDX-License-Identifier: MIT
#include "oops/boot/log_timeline.hpp"

#include "base/words.hpp"
#include "oops/text/line_prefix.hpp"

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

// An excerpt of the kernel's log need have no banner or report. A few lines of prose may be first.
bool starts_with_printk_lines(string_view text) {
    constexpr size_t reach = 4096;
    for (text = text.substr(0, reach); !text.empty();)
        if (has_printk_prefix(take_any_line(text)))
            return true;
    return false;
}

} // namespace

// Of the line that holds a byte of the plain text.
uint64_t LogTimeline::position_of(string_view text, size_t index) const {
    const size_t newline = text.find_last_of("\r\n", index);
    return length_ + (newline == npos ? 0 : plain_.end_of(newline));
}

Boot &LogTimeline::begin_boot(uint64_t start) {
    Boot &last = boots_.back();
    Boot next{.start = std::max(start, last.start), .version = last.version + 1};
    const auto later =
        std::ranges::lower_bound(last.named_addresses, start, {}, &NamedAddress::position);
    next.named_addresses.assign(later, last.named_addresses.end());
    last.named_addresses.erase(later, last.named_addresses.end());
    ++last.version;
    names_wanted_ = first_named_addresses;
    return next.start == last.start ? last = std::move(next) : boots_.emplace_back(std::move(next));
}

void LogTimeline::read_release(string_view text, const BootFact &fact) {
    const auto differs = [](const std::string &known, const std::string &told) {
        return !known.empty() && !told.empty() && known != told;
    };
    const Boot &last = boots_.back();
    if (fact.kind == BootFact::banner && (!last.release.empty() || last.boot_id.empty()))
        begin_boot(position_of(text, fact.position));
    else if (differs(last.release, fact.text) || differs(last.build_id, fact.build_id))
        begin_boot(position_of(text, start_of_report(text, fact.position)));
    Boot &boot = boots_.back();
    boot.release = fact.text;
    if (!fact.build_id.empty())
        boot.build_id = fact.build_id;
    boot.is_from_kernel = true;
    boot.has_messages |= fact.kind != BootFact::header;
    // Reports that are pasted together may be from different boots, and only their names can tell.
    constexpr size_t each_report = 8, most_named_addresses = 256;
    if (boot.named_addresses.size() < most_named_addresses)
        names_wanted_ = std::max(names_wanted_, each_report);
}

void LogTimeline::read_fact(string_view text, const BootFact &fact) {
    Boot &last = boots_.back();
    switch (fact.kind) {
    case BootFact::banner:
    case BootFact::taint_line:
    case BootFact::header:
        read_release(text, fact);
        break;
    case BootFact::named_boot:
        if (fact.text == last.boot_id)
            return;
        begin_boot(position_of(text, fact.position)).boot_id = fact.text;
        break;
    case BootFact::kernel_offset:
        // A second panic is from a second boot.
        if (last.kernel_offset && last.kernel_offset->slide != fact.offset.slide) {
            const Boot before = last;
            Boot &next = begin_boot(last_offset_fact_);
            next.release = before.release;
            next.build_id = before.build_id;
        }
        boots_.back().kernel_offset = fact.offset;
        last_offset_fact_ = position_of(text, fact.position) + 1;
        break;
    case BootFact::report:
        last.is_from_kernel = last.has_messages = true;
        break;
    case BootFact::warning_call:
        last.warns_by_call = true;
        break;
    }
    ++boots_.back().version;
}

// From the lines that start in this part of the text.
void LogTimeline::read_named_addresses(string_view text, size_t start, size_t end) {
    // A name beside an address has an offset or brackets, or crash's "at" is between them.
    const auto is_sign = [](Lanes a, Lanes b, Lanes c, Lanes d) {
        return (a == '+') | ((a == '<') & (b != '-') & (c != '>')) |
               ((a == '(') & ((b == '[') | (b == '/') | (b == c) | (c == 'x'))) |
               ((a == 'a') & (b == 't') & (c == ' ') &
                (in_range(d, 'b', 'f') | in_range(d, '0', '9')));
    };
    if (names_wanted_ == 0)
        return;
    size_t done = 0;
    text = text.substr(start, end - start);
    for_each_match(text, is_sign, [&](size_t at) {
        if (at < done || names_wanted_ == 0)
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
            std::optional<NamedAddress> named = NamedAddress::of(frame);
            if (!named || names_wanted_ == 0)
                continue;
            --names_wanted_;
            named->position = length_ + plain_.start_of(start + first);
            boot.named_addresses.push_back(std::move(*named));
            ++boot.version;
        }
    });
}

void LogTimeline::read(string_view block) {
    const string_view text = plain_.undo(block);
    if (Boot &boot = boots_.back(); !boot.has_messages && starts_with_printk_lines(text)) {
        boot.is_from_kernel = boot.has_messages = true;
        ++boot.version;
    }
    size_t done = 0;
    for (const BootFact &fact : find_boot_facts(text)) {
        const size_t line =
            done +
            (text.substr(done, fact.position - std::min(done, fact.position)).rfind('\n') + 1);
        read_named_addresses(text, std::exchange(done, line), line);
        read_fact(text, fact);
    }
    read_named_addresses(text, done, text.size());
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
    boots_.front().may_go_on = is_streaming_ && boots_.size() == 1;
    return boots_.front();
}

} // namespace ksr
