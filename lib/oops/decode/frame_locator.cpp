// SPDX-License-Identifier: MIT
#include "oops/decode/frame_locator.hpp"

#include "base/hex.hpp"

#include <algorithm>
#include <utility>

namespace ksr {
namespace {

bool needs_resolver(const TextFrame &frame) {
    return !frame.has_offset && frame.defect == FrameDefect::none &&
           frame.region == KSYMRES_REGION_NONE;
}

// Empty for BPF programs and data, and where a warning has told of the missing file.
std::string_view why_no_line(const TextFrame &frame, const FrameLocator::Answer &answer) {
    switch (answer.source.status) {
    case KSYMRES_SOURCE_NO_SYMBOL:
        return answer.symbol.module ? "the module has no such function"
               : frame.size != 0    ? "the kernel has no such function"
                                 : "the kernel has no such function; it may be in user space, or "
                                   "in a module that the text does not name";
    case KSYMRES_SOURCE_MISMATCH:
        return "the offset, the size or the address does not fit that function";
    case KSYMRES_SOURCE_NO_LINE:
        return answer.symbol.status == KSYMRES_STATUS_BPF || answer.symbol.offset == 0 ||
                       frame.is_loose || frame.is_unreliable
                   ? ""
                   : "the debug file has no line for it";
    default:
        return "";
    }
}

bool has_same_lines(const ksymres_source &one, const ksymres_source &other) {
    const auto text = [](const char *string) { return std::string_view(string ? string : ""); };
    const ksymres_frame *left = one.frame, *right = other.frame;
    while (left && right && left->line == right->line && text(left->file) == text(right->file) &&
           text(left->function) == text(right->function))
        left = left->caller, right = right->caller;
    return !left && !right &&
           (one.other && other.other ? has_same_lines(*one.other, *other.other)
                                     : one.other == other.other);
}

} // namespace

const char *FrameLocator::keep(std::string_view text) {
    const auto known = strings_.find(text);
    return (known != strings_.end() ? known : strings_.emplace(text).first)->c_str();
}

FrameLocator::Answer FrameLocator::from_text(const TextFrame &frame, const Boot &boot) {
    TextFrame whole = frame;
    if (frame.module.empty() || frame.build_id.empty())
        whole.build_id = build_id_of(frame.module, boot);
    Answer answer{to_symbol(whole, [&](std::string_view text) { return keep(text); })};
    if (frame.defect != FrameDefect::none) {
        answer.problem = explain(frame.defect);
        return answer;
    }
    if (!frame.has_offset && frame.region != KSYMRES_REGION_NONE)
        answer.symbol.status = KSYMRES_STATUS_MODULE;

    constexpr size_t most_modules = 4096;
    if (!frame.module.empty() && !modules_.contains(frame.module)) {
        if (modules_.size() < most_modules) {
            modules_.emplace(frame.module, is_loaded_out_of_tree(frame.module, boot));
        } else {
            answer.symbol.status = KSYMRES_STATUS_UNKNOWN;
            answer.problem = "the text names more than 4096 modules";
        }
    }
    return answer;
}

// For a log of another boot, when only a debug file has its symbols. That tells of the core alone.
void FrameLocator::find_by_slide(const Boot &boot) {
    std::vector<size_t> chosen;
    std::vector<uint64_t> addresses;
    for (size_t i = 0; i < frames_.size(); ++i)
        if (const TextFrame &frame = frames_[i]; needs_resolver(frame) && frame.name.empty()) {
            chosen.push_back(i);
            addresses.push_back(frame.address - boot.kernel_offset->slide -
                                frame.is_return_address);
        }
    std::vector<ksymres_source> sources;
    lines_for(boot).find_addresses(nullptr, nullptr, addresses, sources);
    for (size_t i = 0; i < chosen.size(); ++i) {
        Answer &answer = answers_[chosen[i]];
        if (sources[i].status == KSYMRES_SOURCE_FOUND)
            answer.source = sources[i];
        if (sources[i].status != KSYMRES_SOURCE_NO_LINE)
            answer.problem = {};
    }
}

void FrameLocator::name_address(size_t index, const BootMatch &match, const Boot &boot) {
    TextFrame &frame = frames_[index];
    Answer &answer = answers_[index];
    // The scanner cannot see an interrupt in a stack that has no names.
    if (checks_roles_ && index != 0 && frame.depth != 0 &&
        frames_[index - 1].stack == frame.stack && frames_[index - 1].name.empty() &&
        !frames_[index - 1].is_unreliable && (!frame.form || frame.form->role != Role::link))
        if (const char *above = answers_[index - 1].symbol.name;
            above && !is_return_address_after(as_inner_frame(above, false)))
            frame.is_return_address = false;

    const auto named = NamedAddress::of(frame);
    const auto fit =
        named ? matcher_of(match).check(*named, match.shift) : BootMatcher::Fit::unknown;
    std::vector<ksymres_symbol> symbols;
    match.resolve({&frame.address, 1}, symbols,
                  KSYMRES_RESOLVE_LOCATE |
                      (frame.is_return_address ? KSYMRES_RESOLVE_BACKTRACE : 0));
    const ksymres_symbol &symbol = symbols.front();
    const bool is_confirmed = fit == BootMatcher::Fit::fits || frame.name.empty() ||
                              (symbol.name && frame.name == symbol.name) ||
                              (frame.is_loose && fit == BootMatcher::Fit::unknown);
    if (symbol.name && is_confirmed) {
        answer.symbol = symbol;
        if (match.evidence == BootMatch::assumed)
            assumed_boot_ = boot.start;
        return;
    }
    // i386 prints the registers of user space as it does the kernel's.
    const Target &target = matcher_of(match).target();
    const bool is_user = target.word_size == 4 && frame.form && frame.form->role == Role::fault &&
                         frame.address < (target.text_start & 0xc0000000) - (16 << 20);
    if (symbol.name)
        answer.problem = "the name beside the address is not the one that the symbols give it";
    else if (!frame.is_loose && !is_user)
        answer.problem = "no symbol covers the address; for a module's, or with another KASLR "
                         "slide, give that boot's --snapshot";
    if (named && fit == BootMatcher::Fit::misfits)
        matcher_of(match).reject(*named, boot);
}

void FrameLocator::name_addresses(const Boot &boot) {
    std::vector<uint64_t> addresses;
    for (const TextFrame &frame : frames_)
        if (needs_resolver(frame))
            addresses.push_back(frame.address);
    seek_in_running_log(boot, std::span<const uint64_t>(addresses));
    const BootMatch &match = match_for(boot);
    for (size_t i = 0; i < frames_.size(); ++i) {
        if (!needs_resolver(frames_[i]))
            continue;
        // The name is the text's, and there is no offset to go with it.
        answers_[i].symbol = {.address = frames_[i].address};
        if (match || (match.may_guess && gives_guesses()))
            name_address(i, match, boot);
        else if (!frames_[i].is_loose || !frames_[i].name.empty())
            answers_[i].problem = keep(match.why_not);
    }
    if (!match && boot.kernel_offset && !has_own_image())
        find_by_slide(boot);
}

Symbol FrameLocator::looked_up_for(size_t index, bool is_return_address) const {
    const Form *form = frames_[index].form;
    Symbol symbol = answers_[index].symbol;
    if (!is_return_address)
        return symbol;
    // Bit 0 of a Thumb return address is no part of it.
    if (form && (form->flags & Form::thumb) && symbol.offset % 2 == 1 && symbol.offset > 2)
        symbol = at_call(symbol);
    return at_call(symbol);
}

void FrameLocator::find_sources(const Boot &boot, std::span<const size_t> chosen) {
    std::vector<ksymres_symbol> symbols;
    symbols.reserve(chosen.size());
    const Lines &lines = lines_for(boot);
    for (const size_t i : chosen) {
        const TextFrame &frame = frames_[i];
        symbols.push_back(looked_up_for(i, frame.is_return_address));
        if (const auto known = modules_.find(frame.module);
            known != modules_.end() && (frame.is_out_of_tree || known->second))
            lines.note_out_of_tree(frame.module);
    }
    std::vector<ksymres_source> sources;
    lines.find(symbols, sources);
    for (size_t i = 0; i < chosen.size(); ++i) {
        Answer &answer = answers_[chosen[i]];
        answer.source = sources[i];
        answer.problem = why_no_line(frames_[chosen[i]], answer);
    }
}

// Null unless exactly one module has a function of that name.
const std::string *FrameLocator::module_with(const char *name, const Symbolizer &resolver) {
    // One walk for all names: a profile has thousands from user space, which no module has.
    if (module_by_name_.empty())
        resolver.lookup(nullptr, [&](const ksymres_entry &entry) {
            if (std::string_view("tTwW").find(entry.type) == std::string_view::npos)
                return;
            const char *module = entry.module ? entry.module : "";
            if (auto &owner = module_by_name_.try_emplace(entry.name, module).first->second;
                owner != module)
                owner.clear();
        });
    const auto known = module_by_name_.find(std::string_view(name));
    return known == module_by_name_.end() || known->second.empty() ? nullptr : &known->second;
}

// bpftrace names no modules, and perf names none when it reads kallsyms.
void FrameLocator::find_unmarked_modules(const Boot &boot) {
    std::vector<size_t> chosen;
    for (size_t i = 0; i < frames_.size(); ++i)
        if (const auto &[symbol, source, problem, returns, is_ambiguous] = answers_[i];
            frames_[i].has_offset && frames_[i].size == 0 && symbol.status == KSYMRES_STATUS_CORE &&
            source.status != KSYMRES_SOURCE_FOUND && source.status != KSYMRES_SOURCE_NO_LINE)
            chosen.push_back(i);
    if (chosen.empty() || has_own_image())
        return;
    // A name's module is the same in every boot.
    const BootMatch &match = match_for(boot);
    if (!match.resolver || match.is_other_kernel)
        return;
    std::erase_if(chosen, [&](size_t i) {
        const std::string *module = module_with(answers_[i].symbol.name, *match.resolver);
        if (module) {
            frames_[i].module = *module;
            answers_[i] = from_text(frames_[i], boot);
        }
        return !module;
    });
    find_sources(boot, chosen);
}

// The bytes before the address decide, or else the frame's place in a stack.
void FrameLocator::choose_role(size_t index, const ksymres_source &opposite, const Boot &boot) {
    TextFrame &frame = frames_[index];
    Answer &answer = answers_[index];
    const Symbol &symbol = answer.symbol;
    const bool is_in_stack =
        frame.depth != 0 || (index + 1 < frames_.size() && frames_[index + 1].stack == frame.stack);
    // In its own stacks the kernel is right, even about a call that it patched in as it booted.
    if (is_in_stack && frame.size != 0)
        return;
    KernelCode *kernel = symbol.name && !symbol.module ? kernel_code(boot) : nullptr;
    const std::optional<bool> follows_call =
        kernel ? kernel->follows_call({symbol.name, "", symbol.offset, symbol.size}) : std::nullopt;
    if (follows_call) {
        if (std::exchange(frame.is_return_address, *follows_call) != *follows_call)
            answer.source = opposite;
    } else if (is_in_stack) {
        return;
    } else if (answer.source.other || !opposite.frame) {
        answer.source = {};
        answer.problem = "nothing shows whether it is a return address; give --addresses";
    } else {
        const ksymres_source &call =
            calls_.emplace_back(frame.is_return_address ? answer.source : opposite);
        if (std::exchange(frame.is_return_address, false))
            answer.source = opposite;
        answer.source.other = &call;
        answer.is_ambiguous = true;
    }
}

// A frame in an unknown form is looked up both ways. Mostly the lines are the same.
void FrameLocator::check_roles(const Boot &boot) {
    std::vector<size_t> chosen;
    std::vector<Symbol> symbols;
    for (size_t i = 0; i < frames_.size(); ++i)
        if (frames_[i].is_form_unknown && answers_[i].source.frame) {
            chosen.push_back(i);
            symbols.push_back(looked_up_for(i, !frames_[i].is_return_address));
        }
    if (chosen.empty())
        return;
    std::vector<ksymres_source> opposites;
    lines_for(boot).find(symbols, opposites);
    for (size_t i = 0; i < chosen.size(); ++i)
        if (!has_same_lines(answers_[chosen[i]].source, opposites[i]))
            choose_role(chosen[i], opposites[i], boot);
}

// bpftrace and BCC write a program's frames as they write the kernel's, and a name such as memcpy
// is in both. Below a caller that is not the kernel's, it takes two in a row to show the kernel.
void FrameLocator::withhold_user_frames() {
    bool is_in_program = false, is_in_kernel = false;
    for (size_t i = frames_.size(); i-- > 0;) {
        const TextFrame &frame = frames_[i];
        Answer &answer = answers_[i];
        if (i + 1 == frames_.size() || frames_[i + 1].stack != frame.stack)
            is_in_program = is_in_kernel = false;
        is_in_kernel |=
            frame.size != 0 || frame.address != 0 || frame.has_object || !frame.module.empty();
        is_in_program |= frame.has_user_caller || !answer.source.frame;
        if (is_in_kernel || !answer.source.frame)
            continue;
        is_in_kernel = !is_in_program || (i != 0 && frames_[i - 1].stack == frame.stack &&
                                          answers_[i - 1].source.frame);
        if (!is_in_kernel && gives_guesses()) {
            answer.symbol.flags |= KSYMRES_SYMBOL_GUESSED;
        } else if (!is_in_kernel) {
            answer.source = {};
            answer.is_ambiguous = false;
            answer.problem = "its caller is not known to be the kernel's, so it may be a program's "
                             "function of the same name; --guess gives the kernel's line";
        }
    }
}

void FrameLocator::locate(std::span<const TextFrame> frames, const Boot &boot,
                          std::vector<Answer> &answers, bool checks_roles) {
    if (assumed_boot_ == boot.start && boot.kernel_offset && boot.kernel_offset->slide != 0 &&
        (!match_for(boot) || match_for(boot).shift != 0)) {
        assumed_boot_.reset();
        warn("the Kernel Offset came too late for some raw addresses, whose lines are wrong; give "
             "the log as a file, or add --slide " +
             hex(boot.kernel_offset->slide));
    }

    checks_roles_ = checks_roles;
    strings_.clear();
    answers_.clear();
    calls_.clear();
    frames_.assign(frames.begin(), frames.end());
    for (const TextFrame &frame : frames_)
        answers_.push_back(from_text(frame, boot));
    if (std::ranges::any_of(frames_, needs_resolver))
        name_addresses(boot);

    std::vector<size_t> chosen;
    for (size_t i = 0; i < frames_.size(); ++i)
        if (answers_[i].symbol.status != KSYMRES_STATUS_UNKNOWN)
            chosen.push_back(i);
    if (!chosen.empty()) {
        find_sources(boot, chosen);
        find_unmarked_modules(boot);
        if (checks_roles)
            check_roles(boot);
        withhold_user_frames();
    }
    for (size_t i = 0; i < frames_.size(); ++i)
        answers_[i].is_return_address = frames_[i].is_return_address;
    answers.swap(answers_);
}

} // namespace ksr
