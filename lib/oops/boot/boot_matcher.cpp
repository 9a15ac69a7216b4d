// SPDX-License-Identifier: MIT
#include "oops/boot/boot_matcher.hpp"

#include "base/hex.hpp"
#include "source/symbolizer.hpp"

#include <algorithm>
#include <sys/klog.h>
#include <utility>

namespace ksr {
namespace {

// Link-time optimisation and CFI add suffixes that some kernels hide.
bool is_same_name(std::string_view symbol, std::string_view told) {
    if (!symbol.starts_with(told))
        return false;
    symbol.remove_prefix(told.size());
    return symbol.empty() || symbol.starts_with(".llvm.") || symbol.starts_with('$');
}

std::string describe(const NamedAddress &named) {
    return "the text calls " + hex(named.address) + ' ' + named.name +
           (named.offset ? '+' + hex(*named.offset) : "");
}

// Empty if the caller may not read it.
std::string read_running_log() {
    constexpr int read_all = 3, buffer_size = 10;
    // Each line gains a prefix as it is read.
    std::string log(2 * std::clamp(klogctl(buffer_size, nullptr, 0), 0, 256 << 20), '\0');
    log.resize(std::max(klogctl(read_all, log.data(), log.size()), 0));
    return log;
}

} // namespace

std::string advice_for(const Boot &boot) {
    return "give that boot's --snapshot, or its --vmlinux and --slide" +
           (boot.kernel_offset ? ' ' + hex(boot.kernel_offset->slide) : "");
}

size_t BootMatch::resolve(std::span<const uint64_t> addresses, std::vector<ksymres_symbol> &symbols,
                          unsigned flags) const {
    if (evidence != none && shift == 0 && !core_only) {
        resolver->resolve(addresses, symbols, flags);
        return 0;
    }
    std::vector<uint64_t> shifted(addresses.begin(), addresses.end());
    for (uint64_t &address : shifted)
        address -= shift;
    if (evidence == none && !may_guess)
        symbols.assign(addresses.size(), {});
    else
        resolver->resolve(shifted, symbols, flags);
    size_t withheld = 0;
    for (size_t i = 0; i < symbols.size(); ++i) {
        ksymres_symbol &symbol = symbols[i];
        if (symbol.name && (evidence == none || symbol.status != KSYMRES_STATUS_CORE)) {
            symbol.flags |= KSYMRES_SYMBOL_GUESSED;
            if (!may_guess || !resolver->gives_guesses()) {
                symbol = {};
                withheld += may_guess;
            }
        }
        symbol.address = addresses[i];
    }
    return withheld;
}

const char *BootMatch::proof(const Boot &boot) const {
    switch (evidence) {
    case none:
        return nullptr;
    case given:
        return "--slide";
    case kernel_offset:
        return "the Kernel Offset line";
    case names:
        return "a name beside an address";
    case running_boot:
        return "the running kernel, whose report this is";
    case code:
        return "an address in the Code: bytes";
    case assumed:
        break;
    }
    // A list of symbols does not say which boot it is of, if any.
    const ksymres_backend backend = resolver->backend();
    if (backend == KSYMRES_BACKEND_VMCORE || backend == KSYMRES_BACKEND_SNAPSHOT)
        return backend == KSYMRES_BACKEND_VMCORE ? "the dump" : "the snapshot";
    return backend == KSYMRES_BACKEND_VMLINUX && boot.is_from_kernel
               ? "the image, which has no KASLR"
               : nullptr;
}

BootMatcher::BootMatcher(const Symbolizer &resolver, bool slide_is_given)
    : resolver_(resolver), target_(resolver.target()), slide_is_given_(slide_is_given) {}

const std::vector<uint64_t> &BootMatcher::starts_of(const std::string &name) {
    constexpr size_t most_names = 1 << 14;
    if (const auto known = starts_.find(name); known != starts_.end())
        return known->second;
    if (starts_.size() == most_names)
        starts_.clear();
    std::vector<uint64_t> &starts = starts_[name];
    resolver_.lookup(("vmlinux:" + name + '*').c_str(), [&](const ksymres_entry &entry) {
        if (is_same_name(entry.name, name))
            starts.push_back(entry.address);
    });
    return starts;
}

// Every slide is a multiple of this.
uint64_t BootMatcher::slide_step() const {
    const bool is_x86_64 =
        target_.is(Architecture::x86, 8) || target_.text_start >> 31 == 0x1ffffffff;
    return is_x86_64 ? 2 << 20 : target_.word_size == 4 ? 8 << 10 : 16 << 10;
}

bool BootMatcher::may_be_randomized() {
    if (!may_be_randomized_) {
        bool has_kaslr = false;
        resolver_.lookup("vmlinux:*kaslr*", [&](const ksymres_entry &) { has_kaslr = true; });
        // A file with few symbols shows nothing by what it lacks.
        may_be_randomized_ = has_kaslr || (target_.word_size == 8 && starts_of("panic").empty());
    }
    return *may_be_randomized_;
}

BootMatcher::Fit BootMatcher::check(const NamedAddress &named, uint64_t shift) {
    const uint64_t address = named.address - shift;
    // A return address can lie just past its function.
    const bool is_at_end = named.size != 0 && named.offset == named.size;
    const ksymres_symbol symbol = resolver_.resolve(address - is_at_end);
    const uint64_t start = named.offset ? address - *named.offset : address - symbol.offset;
    const bool starts_there = symbol.name && symbol.address - symbol.offset == start;
    if (starts_there && is_same_name(symbol.name, named.name)) {
        if (symbol.status != KSYMRES_STATUS_CORE)
            return Fit::unknown;
        const bool is_other_size = named.size != 0 && symbol.size != 0 && named.size != symbol.size;
        return is_other_size ? Fit::misfits : Fit::fits;
    }
    // perf chooses other aliases than the kernel does, and other ends.
    const std::vector<uint64_t> &starts = starts_of(named.name);
    const auto is_start = [&](uint64_t at) { return std::ranges::count(starts, at) != 0; };
    if (is_start(start) && (named.offset || symbol.name))
        return Fit::fits;
    if (const ksymres_symbol call = resolver_.resolve(address - 1);
        !named.offset && call.name && is_start(call.address - call.offset))
        return Fit::fits;
    if (starts.empty())
        return symbol.status == KSYMRES_STATUS_CORE && !named.is_loose ? Fit::misfits
                                                                       : Fit::unknown;
    // Without a size, it may be a module's namesake, which perf and bpftrace do not mark.
    return symbol.name || named.size != 0 ? Fit::misfits : Fit::elsewhere;
}

std::vector<uint64_t> BootMatcher::shifts_for(const NamedAddress &named) {
    std::vector<uint64_t> shifts;
    for (const uint64_t start : std::vector(starts_of(named.name))) {
        const uint64_t distance = named.address - named.offset.value_or(0) - start;
        if (const uint64_t shift = distance & -slide_step(); check(named, shift) == Fit::fits)
            shifts.push_back(shift);
    }
    return shifts;
}

BootMatcher::NameCheck BootMatcher::check_names(const Boot &boot, uint64_t shift) {
    NameCheck checked;
    const NamedAddress *elsewhere = nullptr;
    for (const NamedAddress &named : boot.named_addresses) {
        const Fit fit = check(named, shift);
        // With small steps, a name alone fits at some slide too easily.
        if (fit == Fit::fits)
            checked.weight += named.offset || slide_step() >= 1 << 20 ? NameCheck::enough : 1;
        if (fit == Fit::misfits && !checked.misfit)
            checked.misfit = &named;
        if (fit == Fit::elsewhere && (!elsewhere || !shifts_for(named).empty()))
            elsewhere = &named;
    }
    if (!checked.misfit && elsewhere && (checked.weight == 0 || !shifts_for(*elsewhere).empty()))
        checked.misfit = elsewhere;
    return checked;
}

BootMatch BootMatcher::no_match(std::string why_not) const {
    return {.resolver = &resolver_, .why_not = std::move(why_not)};
}

bool BootMatcher::may_be_running(const Boot &boot) const {
    return running_boot_ != boot.start && resolver_.source().is_running_kernel();
}

void BootMatcher::seek_in_running_log(const Boot &boot, std::string_view text) {
    if (!may_be_running(boot))
        return;
    // The log grows while `dmesg -w` runs.
    if (const time_t now = time(nullptr); std::exchange(running_log_time_, now) != now)
        running_log_ = read_running_log();
    if (running_log_.find(text) != std::string::npos) {
        running_boot_ = boot.start;
        matched_.reset();
    }
}

void BootMatcher::seek_in_running_log(const Boot &boot, std::span<const uint64_t> addresses) {
    if (!boot.has_messages || !may_be_running(boot))
        return;
    // An address that has no name may be the same in every boot. The oldest may have left the log.
    std::vector<Symbol> symbols;
    resolver_.resolve(addresses, symbols);
    int tries = 8;
    for (auto symbol = symbols.rbegin(); symbol != symbols.rend() && tries != 0; ++symbol)
        if (symbol->name) {
            seek_in_running_log(boot, hex(symbol->address).substr(2));
            --tries;
        }
}

// A System.map has them too, and no modules.
bool BootMatcher::has_link_addresses() const {
    return resolver_.backend() == KSYMRES_BACKEND_VMLINUX ||
           (resolver_.kernel().text_start == x86_link_address && !resolver_.kernel().boot_id &&
            resolver_.modules().empty());
}

bool BootMatcher::needs_slide() {
    return !slide_is_given_ && !resolver_.source().is_running_kernel() && has_link_addresses() &&
           may_be_randomized();
}

BootMatch BootMatcher::for_running_kernel(const Boot &boot) {
    // A kernel that printed its offset has panicked since.
    if (boot.kernel_offset)
        return {&resolver_, BootMatch::kernel_offset, 0, true};
    if (running_boot_ == boot.start || (!boot.boot_id.empty() && resolver_.kernel().boot_id))
        return {&resolver_, BootMatch::running_boot};
    if (!boot.has_messages)
        return {&resolver_, BootMatch::assumed};
    BootMatch match =
        may_be_randomized()
            ? no_match("nothing shows that the text is from this boot, and another has other "
                       "addresses; " +
                       advice_for(boot) + ", or --guess for likely names")
            : BootMatch{&resolver_, BootMatch::assumed, 0, true};
    match.may_guess = true;
    return match;
}

// All that can be told without the names.
BootMatch BootMatcher::from_headers(const Boot &boot) {
    const ksymres_kernel &kernel = resolver_.kernel();
    const bool is_image = resolver_.backend() == KSYMRES_BACKEND_VMLINUX;
    if (const auto &offset = boot.kernel_offset; offset && !slide_is_given_) {
        // A System.map has the addresses that the kernel was linked at too, and no modules.
        constexpr uint64_t reach = 2 << 20;
        const bool may_be_map = !kernel.boot_id && kernel.text_start - offset->link_address < reach;
        if (is_image || (may_be_map && resolver_.modules().empty()))
            return {&resolver_, BootMatch::kernel_offset, offset->slide};
    }
    if (const auto reason = boot.contradicts_boot(kernel))
        return no_match(*reason + "; " + advice_for(boot));
    if (resolver_.source().is_running_kernel())
        return for_running_kernel(boot);
    if ((is_image ? boot.is_from_kernel : boot.has_messages) && needs_slide())
        return no_match("the text has no Kernel Offset and no name beside an address, so its KASLR "
                        "slide is not known; give that boot's --snapshot or --slide, which is 0 "
                        "without KASLR");
    if (boot.may_go_on && needs_slide()) {
        BootMatch match = no_match("a Kernel Offset may yet come through the pipe, so the KASLR "
                                   "slide is not known; give the text as a file, or --slide, which "
                                   "is 0 without KASLR");
        match.may_guess = true;
        return match;
    }
    return {&resolver_, slide_is_given_      ? BootMatch::given
                        : boot.kernel_offset ? BootMatch::kernel_offset
                                             : BootMatch::assumed};
}

BootMatch BootMatcher::from_headers_and_names(const Boot &boot) {
    if (const auto reason = boot.contradicts_build(resolver_.kernel())) {
        BootMatch match = no_match(*reason + "; " + advice_for(boot));
        match.is_other_kernel = true;
        return match;
    }
    BootMatch match = from_headers(boot);
    const NameCheck checked = check_names(boot, match.shift);
    if (!checked.misfit) {
        if (checked.weight >= NameCheck::enough && match.evidence <= BootMatch::assumed)
            return {&resolver_, BootMatch::names, 0, !match || match.core_only,
                    false,      match.may_guess};
        return match;
    }

    for (const uint64_t shift : shifts_for(*checked.misfit)) {
        const NameCheck other = check_names(boot, shift);
        if (other.misfit && checked.weight != 0)
            return no_match("the names in the text fit at more than one KASLR slide, so it is from "
                            "several boots; give one report at a time");
        if (other.misfit || other.weight < NameCheck::enough)
            continue;
        if (match.evidence == BootMatch::given || match.evidence == BootMatch::kernel_offset)
            return no_match(describe(*checked.misfit) + ", which needs another slide than " +
                            (slide_is_given_ ? "the one given" : "its Kernel Offset"));
        return {&resolver_, BootMatch::names, shift, true};
    }
    match = no_match_for(*checked.misfit, boot);
    match.is_other_kernel = true;
    return match;
}

BootMatch BootMatcher::no_match_for(const NamedAddress &named, const Boot &boot) const {
    const bool tells_more = !boot.release.empty() && !resolver_.kernel().release;
    return no_match(describe(named) +
                    ", which does not fit the symbols, so it is from another "
                    "boot or kernel" +
                    (tells_more ? " (its release is " + boot.release + ")" : "") + "; " +
                    advice_for(boot));
}

const BootMatch &BootMatcher::match(const Boot &boot) {
    const std::pair key(boot.start, boot.version);
    if (refused_boot_ != boot.start && std::exchange(matched_, key) != key)
        match_ = from_headers_and_names(boot);
    return match_;
}

void BootMatcher::reject(const NamedAddress &named, const Boot &boot) {
    refused_boot_ = boot.start;
    match_ = no_match_for(named, boot);
}

} // namespace ksr
