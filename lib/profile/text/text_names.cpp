// SPDX-License-Identifier: MIT
#include "profile/text/text_names.hpp"

#include "base/failure.hpp"
#include "base/number.hpp"
#include "base/words.hpp"
#include "core/address_text.hpp"
#include "core/module_name.hpp"
#include "source/symbolizer.hpp"

#include <algorithm>

namespace ksr {
namespace {

using std::string_view;

bool starts_with_any(string_view name, std::initializer_list<string_view> starts) {
    return std::ranges::any_of(starts, [&](string_view start) { return name.starts_with(start); });
}

// bpftrace and BCC write the frames of both sides alike, but the outermost ones tell.
TextNames::Side side_by_name(string_view name) {
    if (is_interrupt_entry(name) || status_of(name, false) == KSYMRES_STATUS_BPF ||
        starts_with_any(name, {"entry_SYS", "ret_from_fork", "secondary_startup_64", "el0t_",
                               "common_startup_64", "__secondary_switched", "__primary_switched",
                               "system_call_common", "ret_from_exception"}))
        return TextNames::Side::kernel;
    const bool is_user = name.ends_with(')') || name.starts_with("[Missed User") ||
                         name == "main" || name == "_start" || name == "clone3" ||
                         starts_with_any(name, {"__libc_", "__GI_", "runtime."});
    return is_user ? TextNames::Side::user : TextNames::Side::unknown;
}

// perf's "(/lib/libc.so.6)" or "([xfs])".
string_view take_object(string_view &text) {
    const size_t open = std::min(text.rfind("(/"), text.rfind("(["));
    if (open == text.npos || !text.ends_with(')'))
        return {};
    const string_view object = text.substr(open + 1, text.size() - open - 2);
    text = words::trim(text.substr(0, open));
    return object;
}

string_view module_in(string_view object) {
    if (object.starts_with("[kernel") || object == "[unknown]")
        return {};
    return object.starts_with('[') ? object.substr(1, object.size() - 2) : module_file_stem(object);
}

// "add" and "face" are names.
bool looks_like_address(string_view word) {
    return word.size() >= 8 || word.starts_with("0x") ||
           (word.size() >= 4 && word.find_first_of("0123456789") != word.npos);
}

// bpftrace prints a register in decimal.
std::optional<uint64_t> address_in(string_view word) {
    if (const std::optional<uint64_t> address = parse_hex(word))
        return address;
    const ParsedAddress parsed = parse_address(word);
    return parsed.verdict == ParsedAddress::good ? std::optional(parsed.value) : std::nullopt;
}

string_view without_offset(string_view name) {
    const size_t plus = name.rfind('+');
    if (plus == name.npos || plus == 0)
        return name;
    const string_view offset = name.substr(plus + 1);
    const bool is_offset =
        offset.starts_with("0x") ? parse_hex(offset).has_value() : parse_number(offset).has_value();
    return is_offset ? name.substr(0, plus) : name;
}

// bpftrace's "name+42@file.c:7", in which an inlined function has no offset.
string_view without_source_line(string_view text, bool is_inlined) {
    string_view rest = text;
    if (words::take_back(rest, words::is_digit).empty() || !rest.ends_with(':'))
        return text;
    for (size_t at = text.find('@'); at != text.npos; at = text.find('@', at + 1)) {
        string_view name = text.substr(0, at);
        if (is_inlined || (!words::take_back(name, words::is_digit).empty() && name.ends_with('+')))
            return text.substr(0, at);
    }
    return text;
}

} // namespace

string_view without_bytes_notation(string_view text) {
    const bool is_wrapped = text.size() > 3 && text.starts_with("b'") && text.ends_with('\'');
    return is_wrapped ? text.substr(2, text.size() - 3) : text;
}

TextNames::TextNames(string_view head, const ReadOptions &options, Profile &profile)
    : options_(options), profile_(profile),
      target_([this] { return symbols() ? symbols()->target() : Target{}; }), timeline_(target_) {
    timeline_.read(head);
    profile_.release = timeline_.boot_at(0).release;
}

const Symbolizer *TextNames::symbols() {
    try {
        if (!symbols_ && !why_no_symbols_) {
            symbols_.emplace(options_.source.open());
            if (options_.on_open)
                options_.on_open(*symbols_);
        }
    } catch (const Error &error) {
        why_no_symbols_ = error;
    }
    return symbols_ ? &*symbols_ : nullptr;
}

bool TextNames::parse_kernel_frame(string_view text, Frame &frame) {
    const std::string line = "\t" + std::string(text);
    std::vector<TextFrame> found;
    find_frames(line, target_, found);
    if (found.size() != 1)
        return false;
    const TextFrame &parsed = found[0];
    if (parsed.is_user || parsed.start > 1 || parsed.end < line.size() || parsed.name.empty() ||
        (parsed.defect != FrameDefect::none && parsed.defect != FrameDefect::no_offset))
        return false;
    const auto in_text = [&](string_view part) {
        return part.empty() ? part : text.substr(part.data() - line.data() - 1, part.size());
    };
    frame.name = in_text(parsed.name);
    frame.object = in_text(parsed.module);
    frame.position = {.address = parsed.address, .offset = parsed.offset, .size = parsed.size};
    frame.has_offset = parsed.has_offset;
    if (parsed.address != 0 || parsed.size != 0 || parsed.has_object || !parsed.module.empty())
        frame.side = Side::kernel;
    return true;
}

// A program's names may hold anything, so this takes "ADDRESS name+OFFSET (object)" apart from
// the outside.
void TextNames::parse_other_frame(string_view text, Frame &frame) {
    string_view rest = text;
    const string_view first = words::take_word(rest);
    const string_view object = parse_hex(first) ? take_object(rest) : "";
    const std::optional<uint64_t> number =
        !object.empty() || looks_like_address(first) ? address_in(first) : std::nullopt;
    const uint64_t address = number.value_or(0);

    frame.name = !number ? text : rest.empty() ? first : rest;
    frame.was_unknown = frame.name == "[unknown]";
    frame.is_raw = number && (rest.empty() || frame.was_unknown || parse_hex(rest) == address);
    frame.name = without_offset(frame.name);

    const bool is_kernel_address =
        address >> 63 != 0 || (frame.is_raw && address != 0 && address >> 32 == 0 &&
                               !object.starts_with('/') && target_().may_be_kernel(address));
    if (is_kernel_address || object.starts_with("[kernel") || !module_file_stem(object).empty()) {
        frame.side = Side::kernel;
        frame.position.address = is_kernel_address ? address : 0;
        frame.object = module_in(object);
    } else if (number || !object.empty()) {
        frame.side = Side::user;
        frame.object = object == "[unknown]" ? "" : object;
    }
}

TextNames::Frame TextNames::parse(string_view text) {
    Frame frame;
    frame.is_inlined = words::skip_back(text, "_[i]") || words::skip_back(text, " (inlined)") ||
                       words::skip(text, "[inlined] ");
    const bool is_marked = words::skip_back(text, "_[k]");
    text = without_source_line(without_bytes_notation(text), frame.is_inlined);
    if (frame.is_inlined || !parse_kernel_frame(text, frame))
        parse_other_frame(text, frame);
    if (is_marked)
        frame.side = Side::kernel;
    if (frame.side == Side::unknown)
        frame.side = side_by_name(frame.name);

    frame.is_raw &= frame.side == Side::user || frame.position.address != 0;
    has_kernel_names_ |= frame.side == Side::kernel && !frame.is_raw;
    const char *name = frame.side == Side::kernel && frame.is_raw && symbols()
                           ? symbols()->resolve(frame.position.address).name
                           : nullptr;
    frame.as_inner = as_inner_frame(name ? name : frame.name);
    return frame;
}

TextNames::Frame *TextNames::frame_of(string_view text) {
    if (const auto known = frames_.find(text); known != frames_.end())
        return &known->second;
    auto &[kept_text, frame] = *frames_.emplace(text, Frame{}).first;
    return &(frame = parse(kept_text));
}

uint32_t TextNames::user_location(const Frame &frame) {
    if (frame.was_unknown || (frame.is_raw && !frame.object.empty()))
        return profile_.location_of_file(frame.object);
    return profile_.location_of({FrameKind::user, frame.name, frame.object}, frame.is_inlined);
}

uint32_t TextNames::kernel_location(const Frame &frame, Use use) {
    const bool is_return_address = use == Use::call;
    const std::string module = kernel_spelling(frame.object);
    const std::string name(frame.was_unknown && !module.empty() ? "[" + module + "]" : frame.name);
    ksymres_symbol symbol = frame.position;
    symbol.status = status_of(name, !module.empty());
    const Function function{kind_of(symbol), name,
                            symbol.status == KSYMRES_STATUS_MODULE ? module : string_view()};
    if (frame.is_raw) {
        unnamed_.push_back({&frame, profile_.add_location(function), is_return_address});
        return unnamed_.back().location;
    }
    if (!frame.has_offset || frame.is_inlined || use == Use::expanded)
        return profile_.location_of(function, frame.is_inlined);
    symbol.name = name.c_str();
    symbol.module = module.empty() ? nullptr : module.c_str();
    symbol.flags = symbol.size == 0 ? KSYMRES_SYMBOL_NO_SIZE : 0;
    return profile_.location_of(is_return_address ? at_call(symbol) : symbol);
}

TextNames::Side TextNames::append(std::span<Frame *const> frames, Side usual,
                                  std::vector<uint32_t> &locations) {
    // The kernel is called by programs, and never calls them. Beyond a program's frame, a high
    // address is what was found in the place of a frame pointer.
    const auto is_program = [](const Frame *frame) {
        return frame->side == Side::user && (frame->is_raw || !frame->object.empty());
    };
    size_t kernel_depth = std::ranges::find_if(frames, is_program) - frames.begin();
    while (kernel_depth > 0 && frames[kernel_depth - 1]->side != Side::kernel)
        --kernel_depth;
    if (usual == Side::kernel &&
        std::ranges::find(frames, Side::user, &Frame::side) == frames.end() &&
        (kernel_depth == 0 || side_by_name(frames[kernel_depth - 1]->name) != Side::kernel ||
         status_of(frames[kernel_depth - 1]->name, false) == KSYMRES_STATUS_BPF))
        kernel_depth = frames.size();

    InnerFrame inner = InnerFrame::none;
    for (size_t depth = 0; depth < frames.size(); ++depth) {
        Frame &frame = *frames[depth];
        const bool in_kernel = depth < kernel_depth && frame.side != Side::user;
        Use use = !in_kernel                       ? Use::user
                  : is_return_address_after(inner) ? Use::call
                                                   : Use::instruction;
        if (in_kernel && !frame.is_raw && depth > 0 && frames[depth - 1]->is_inlined)
            use = Use::expanded;
        std::optional<uint32_t> &location = frame.locations[static_cast<size_t>(use)];
        if (!location)
            location = in_kernel ? kernel_location(frame, use) : user_location(frame);
        locations.push_back(*location);
        if (!frame.is_inlined)
            inner = frame.as_inner;
    }
    return kernel_depth != 0 ? Side::kernel : Side::user;
}

size_t TextNames::name_raw_addresses(const BootMatch &match) {
    std::vector<uint64_t> addresses;
    addresses.reserve(unnamed_.size());
    for (const Unnamed &each : unnamed_)
        addresses.push_back(each.frame->position.address - each.is_return_address);
    std::vector<ksymres_symbol> symbols;
    match.resolve(addresses, symbols, KSYMRES_RESOLVE_LOCATE);

    size_t named = 0;
    for (size_t i = 0; i < symbols.size(); ++i) {
        const Frame &frame = *unnamed_[i].frame;
        const ksymres_symbol &symbol = symbols[i];
        // perf knew the modules of its time, so any other has come since.
        const bool is_later_code =
            frame.was_unknown && has_kernel_names_ && symbol.status != KSYMRES_STATUS_CORE &&
            (!symbol.module || symbol.module != kernel_spelling(frame.object));
        if (symbol.name && !is_later_code) {
            profile_.rename(unnamed_[i].location, symbol);
            ++named;
        }
    }
    return named;
}

void TextNames::finish() {
    const Boot &boot = timeline_.boot_at(0);
    const bool checks_build =
        options_.checks_build && boot.release.empty() && !boot.named_addresses.empty();
    if (unnamed_.empty() && !checks_build)
        return;
    size_t named = 0;
    std::string reason = "they are in no symbol, or in code that is gone";
    if (symbols()) {
        BootMatcher matcher(*symbols(), !options_.source.slide.empty());
        const BootMatch &match = matcher.match(boot);
        named = name_raw_addresses(match);
        if (!match)
            reason = match.why_not;
        if (checks_build && match.is_other_kernel)
            profile_.why_no_lines = match.why_not;
    } else if (has_kernel_names_) {
        reason = why_no_symbols_->what();
    } else {
        throw Error(*why_no_symbols_);
    }
    if (named != unnamed_.size())
        warn("kernel addresses with no name: " + std::to_string(unnamed_.size() - named) + "; " +
             reason);
}

} // namespace ksr
