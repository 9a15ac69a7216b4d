// SPDX-License-Identifier: MIT
#include "text/annotator.hpp"

#include "text/address.hpp"
#include "text/escape.hpp"
#include "text/failure.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

namespace tool {
namespace {

constexpr size_t longest_frame = 600;

// A name that the text itself gives to an address.
struct Frame {
    uint64_t offset = 0;
    bool in_core = false;
};

// Reads foo+0x17/0x90 [zed], or perf's foo+0x17 ([kernel.kallsyms]).
std::optional<Frame> read_frame(std::string_view text) {
    const size_t plus = text.substr(0, text.find_first_of(" \t\n;,\"")).find("+0x");
    Frame frame;
    if (plus == std::string_view::npos || plus == 0 ||
        std::from_chars(text.begin() + plus + 3, text.end(), frame.offset, 16).ec != std::errc())
        return std::nullopt;
    const size_t end = std::min(text.find_first_of(" \n", plus), text.size());
    const bool sized = text.substr(plus, end - plus).find("/0x") != std::string_view::npos;
    const std::string_view rest = text.substr(end);
    frame.in_core = !text.starts_with("bpf_") &&
                    (sized ? !rest.starts_with(" [") : rest.starts_with(" ([kernel.kallsyms])"));
    return frame;
}

std::optional<Frame> frame_beside(std::string_view text, const FoundAddress &address) {
    std::string_view after = text.substr(address.position + address.length, longest_frame);
    std::string_view before = text.substr(0, address.position);
    if (before.ends_with(" <") && after.starts_with('>')) { // ftrace puts the name first
        before = before.substr(before.size() - std::min(before.size(), longest_frame));
        before.remove_suffix(2);
        const size_t plus = before.rfind("+0x");
        if (plus == std::string_view::npos || before.find('\n', plus) != std::string_view::npos)
            return std::nullopt;
        return read_frame(before.substr(before.find_last_of(" \n", plus) + 1));
    }
    after.remove_prefix(after.starts_with(">]") ? 2 : after.starts_with(']') ? 1 : 0);
    if (!after.starts_with(' '))
        return std::nullopt;
    return read_frame(after.substr(after.starts_with(" ? ") ? 3 : 1));
}

} // namespace

void Annotator::distrust(const std::string &reason) {
    trusted_ = false;
    if (!std::exchange(warned_, true))
        warn(reason + ", so its addresses are left as they are; name them with that boot's "
                      "--snapshot, or with its --vmlinux and --slide");
}

// The journal marks the start of each boot but the first, so what precedes our mark is older.
void Annotator::weigh(const Clue &clue) {
    if (const auto reason = contradiction(clue, resolver_.kernel()))
        distrust(*reason);
    else if (marks_our_boot(clue) && clue.position != 0)
        distrust("the text starts in an earlier boot");
}

bool Annotator::marks_our_boot(const Clue &clue) const {
    return clue.kind == Clue::boot_id && resolver_.kernel().boot_id &&
           !contradiction(clue, resolver_.kernel());
}

void Annotator::preview(std::string_view block) {
    for (const Clue &clue : find_clues(block))
        weigh(clue);
}

void Annotator::annotate(std::string_view block) {
    size_t done = 0;
    for (const Clue &clue : find_clues(block)) {
        if (clue.kind == Clue::boot_id && !marks_our_boot(clue)) {
            annotate_boot(block.substr(done, clue.position - done));
            done = clue.position;
        }
        weigh(clue);
        if (marks_our_boot(clue)) {
            annotate_boot(block.substr(done, clue.position - done));
            done = clue.position;
            trusted_ = true;
        }
    }
    annotate_boot(block.substr(done));
}

// Such an address needs no name, and shows whether the text is from this boot.
bool Annotator::is_named_already(std::string_view text, const FoundAddress &address) {
    const std::optional<Frame> frame = frame_beside(text, address);
    if (frame && frame->in_core && trusted_) {
        const ksymres_symbol start = resolver_.resolve(address.value - frame->offset);
        if (start.status != KSYMRES_STATUS_CORE || start.offset != 0)
            distrust("the text gives " +
                     std::string(text.substr(address.position, address.length)) +
                     " a name that it does not have here: it is from another boot or kernel");
    }
    return frame.has_value();
}

void Annotator::annotate_boot(std::string_view text) {
    found_.clear();
    if (trusted_)
        scan_addresses(text, found_);
    std::erase_if(found_, [&](const FoundAddress &found) { return is_named_already(text, found); });
    if (!trusted_)
        found_.clear();

    addresses_.clear();
    for (const FoundAddress &found : found_)
        addresses_.push_back(style_.strip_tags ? strip_tags(found.value) : found.value);
    resolver_.resolve(addresses_, symbols_, style_.resolve_flags);

    json_.begin(text);
    size_t copied = 0;
    for (size_t i = 0; i < found_.size(); ++i) {
        if (!symbols_[i].name)
            continue;
        output_.put(text.substr(copied, found_[i].position - copied));
        put_name(symbols_[i], json_.place_of(found_[i].position));
        copied = found_[i].position + found_[i].length;
    }
    output_.put(text.substr(copied));
    json_.end();
}

void Annotator::put_name(const ksymres_symbol &symbol, JsonTracker::Place place) {
    const std::string_view quote = place == JsonTracker::value ? "\"" : "";
    output_.put(quote);
    char *room = output_.room(Output::most_room);
    const size_t length = ksymres_format(&symbol, style_.format_flags, room, Output::most_room);
    const std::string_view text(room, std::min(length, Output::most_room));
    if (length < Output::most_room && is_plain(text) && text.find(';') == std::string_view::npos) {
        output_.keep(length);
    } else {
        // A semicolon would split a frame of a folded stack.
        std::string name = printable(ksymrespp::to_string(symbol, style_.format_flags));
        for (size_t at = 0; (at = name.find(';', at)) != std::string::npos;)
            name.replace(at, 1, "\\x3b");
        output_.put(place == JsonTracker::outside ? name : json_escaped(name));
    }
    output_.put(quote);
}

} // namespace tool
