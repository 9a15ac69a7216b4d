// SPDX-License-Identifier: MIT
#include "oops/decode/annotator.hpp"

#include "base/escape.hpp"
#include "base/failure.hpp"
#include "base/hex.hpp"
#include "core/address_text.hpp"
#include "core/grammar.hpp"
#include "oops/decode/log_input.hpp"

#include <algorithm>
#include <utility>

namespace ksr {

void Annotator::annotate_input(Input &input) {
    const auto check = [&](std::string_view block) {
        refuse_unless_log(input, block);
        preview(block);
    };
    if (!input.can_rewind() && symbols_.needs_slide())
        input.wait_for_short_pipe();
    timeline_.set_streaming(!input.can_rewind());
    bool is_line_open = false;
    input.read_with_preview(check, [&](std::string_view block) {
        output_.put(input.starts_file() && is_line_open ? "\n" : "");
        output_.put(input.mark());
        annotate(block);
        is_line_open = !block.ends_with('\n') && !block.ends_with('\r');
        output_.flush();
        tell_if_input_pauses(input, misses_);
    });
    misses_.tell();
}

void Annotator::annotate(std::string_view block) {
    block_ = block;
    text_ = timeline_.is_plain(position_, position_ + block.size()) ? plain_.adopt(block)
                                                                    : plain_.undo(block);
    copied_ = 0;
    line_ = {};
    found_.clear();
    scan_addresses(text_, found_, symbols_.target());

    json_.begin(block);
    const auto position_of = [&](const FoundAddress &found) {
        return position_ + plain_.start_of(found.position);
    };
    for (std::span<const FoundAddress> rest = found_; !rest.empty();) {
        const Boot &boot = timeline_.boot_at(position_of(rest.front()));
        const size_t count =
            std::ranges::lower_bound(rest, timeline_.next_boot_start(), {}, position_of) -
            rest.begin();
        annotate_boot(boot, rest.first(count));
        rest = rest.subspan(count);
    }
    output_.put(block.substr(copied_));
    json_.end();
    position_ += block.size();

    if (const Boot &boot = timeline_.boot_at(position_ - 1);
        assumed_boot_ == boot.start && (!symbols_.match(boot) || symbols_.match(boot).shift != 0)) {
        assumed_boot_.reset();
        warn("the text showed too late that it is from another boot, so the names above may be "
             "wrong; give it as a file");
    }
}

// If it is, that name is checked too.
bool Annotator::is_named_in_text(const FoundAddress &found, const Boot &boot) {
    if (!may_have_name(text_, found.position, found.position + found.length))
        return false;
    // A profile repeats the same frames, and reading one takes longer than all else.
    constexpr size_t context = 32;
    const size_t before = std::min(found.position, size_t{1});
    const std::string_view around = text_.substr(found.position - before, found.length + context);
    const bool name_follows =
        around.size() == found.length + context && around[before + found.length] == ' ';
    const uint64_t key = name_follows ? std::hash<std::string_view>()(around) + boot.start : 0;
    uint64_t &remembered = named_[key & (named_.size() - 1)];
    if (key != 0 && remembered == key)
        return true;
    const char *address = text_.data() + found.position;
    if (line_.empty() || address >= line_.data() + line_.size()) {
        constexpr size_t reach = 1024;
        const size_t first = found.position - std::min(found.position, reach);
        const std::string_view above = text_.substr(first, found.position - first);
        line_ = text_.substr(first + (above.rfind('\n') + 1));
        line_ = line_.substr(0, std::min(line_.substr(0, 2 * reach).find('\n'), 2 * reach));
        frames_.clear();
        find_frames(line_.substr(0, line_.size() - line_.ends_with('\r')), target_, frames_);
    }
    const size_t column = address - line_.data();
    const auto frame = std::ranges::find_if(frames_, [&](const TextFrame &each) {
        return each.start <= column && column < each.end &&
               (each.address == found.value ||
                (each.follows_colon && each.address - each.offset == found.value));
    });
    if (frame == frames_.end() || frame->name.empty())
        return false;
    const BootMatch &match = symbols_.match(boot);
    const std::optional<NamedAddress> named = match ? NamedAddress::of(*frame) : std::nullopt;
    const auto fit = named ? symbols_.check(*named, match.shift) : BootMatcher::Fit::unknown;
    if (named && fit == BootMatcher::Fit::misfits)
        symbols_.reject(*named, boot);
    if (!frame->is_loose && frame->column > column && frame->column < column + found.length + 4)
        remembered = key;
    return !frame->is_loose || fit != BootMatcher::Fit::unknown;
}

void Annotator::annotate_boot(const Boot &boot, std::span<const FoundAddress> found) {
    // Where JavaScript has been at the numbers, they all end in zeros.
    const auto ends_in_zeros = [](const FoundAddress &each) { return each.value % 1000 == 0; };
    for (const FoundAddress &each : found)
        has_exact_decimal_ |= each.is_decimal() && !ends_in_zeros(each);

    raw_.clear();
    addresses_.clear();
    for (const FoundAddress &each : found) {
        if (each.is_decimal() && !has_exact_decimal_) {
            misses_.add("the decimal addresses all end in zeros, as they would if a spreadsheet or "
                        "JavaScript rounded them; give them in hex",
                        text_.substr(each.position, each.length));
        } else if (!is_named_in_text(each, boot)) {
            raw_.push_back(each);
            addresses_.push_back(style_.strip_tags
                                     ? strip_tags(each.value, symbols_.target().text_start)
                                     : each.value);
        }
    }
    symbols_.seek_in_running_log(boot, addresses_);
    const BootMatch &match = symbols_.match(boot);
    if (!match && !match.may_guess)
        return misses_.add(match.why_not, {}, found.size());
    if (const size_t withheld = match.resolve(addresses_, answers_, style_.resolve_flags))
        misses_.add(match ? "nothing shows that the text is from this boot, and another has its "
                            "modules elsewhere; --guess gives likely names"
                          : match.why_not,
                    {}, withheld);
    for (size_t i = 0; i < raw_.size(); ++i) {
        if (!answers_[i].name)
            continue;
        replace(raw_[i], answers_[i]);
        if (match.evidence == BootMatch::assumed)
            assumed_boot_ = boot.start;
    }
}

void Annotator::replace(const FoundAddress &found, const ksymres_symbol &symbol) {
    const size_t start = plain_.start_of(found.position);
    const size_t end = plain_.end_of(found.position + found.length - 1);
    output_.put(block_.substr(copied_, start - copied_));
    put_name(symbol, json_.place_of(start));
    // Colour and line breaks from within the address follow the name.
    if (end - start != found.length)
        for (size_t at = found.position + 1; at < found.position + found.length; ++at) {
            const size_t gap = plain_.end_of(at - 1);
            output_.put(block_.substr(gap, plain_.start_of(at) - gap));
        }
    copied_ = end;
}

void Annotator::put_name(const ksymres_symbol &symbol, JsonTracker::Place place) {
    const std::string_view quote = place == JsonTracker::value ? "\"" : "";
    output_.put(quote);
    char *room = output_.room(Output::most_room);
    const size_t length = format_symbol(symbol, style_.format_flags, {room, Output::most_room});
    const std::string_view text(room, std::min(length, Output::most_room));
    if (length < Output::most_room && is_plain(text) && text.find(';') == std::string_view::npos) {
        output_.keep(length);
    } else {
        // A semicolon would split a frame of a folded stack.
        std::string name = printable(format_symbol(symbol, style_.format_flags));
        for (size_t at = 0; (at = name.find(';', at)) != std::string::npos;)
            name.replace(at, 1, "\\x3b");
        output_.put(place == JsonTracker::outside ? name : json_escaped(name));
    }
    output_.put(quote);
}

} // namespace ksr
