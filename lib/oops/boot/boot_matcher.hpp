// SPDX-License-Identifier: MIT
#pragma once

#include "core/target.hpp"
#include "oops/boot/boot.hpp"
#include "source/symbolizer.hpp"

#include <ctime>
#include <map>

namespace ksr {

// The options that would give this boot's symbols.
std::string advice_for(const Boot &boot);

// How the addresses of one boot in a log relate to a resolver's.
struct BootMatch {
    enum Evidence {
        none,          // nothing shows the slide, and the symbols are not known to be this boot's
        assumed,       // the symbols are taken as they are, and nothing speaks against that
        given,         // the user gave the slide
        kernel_offset, // the log's Kernel Offset
        names,         // a name beside an address
        running_boot,  // the text has the running kernel's boot ID, or is in its log
        code,          // an address on a Code: line
    };

    const Symbolizer *resolver = nullptr; // null if none can be opened
    Evidence evidence = none;
    uint64_t shift = 0;     // subtract it from the log's address to get the resolver's
    bool core_only = false; // the symbols are another boot's, so their modules lie elsewhere
    bool is_other_kernel = false;
    bool may_guess = false; // nothing speaks against what is withheld, so --guess gives it
    std::string why_not;    // with advice; not empty exactly if the evidence is none

    explicit operator bool() const { return evidence != none; }

    // Names addresses of the log. With no evidence, all are unknown or marked as guesses. Returns
    // how many names --guess would add.
    size_t resolve(std::span<const uint64_t> addresses, std::vector<ksymres_symbol> &symbols,
                   unsigned flags) const;

    // What shows the slide, to follow "from". Null if the symbols are only taken on trust.
    const char *proof(const Boot &boot) const;
};

// Decides whether a text is from the boot that a resolver knows, and with which KASLR slide.
class BootMatcher {
public:
    enum class Fit {
        fits,
        misfits,
        elsewhere, // the core has the name, but nothing is known at the address
        unknown,
    };

    // The resolver must outlive this.
    BootMatcher(const Symbolizer &resolver, bool slide_is_given);

    const Target &target() const { return target_; }

    // Whether the symbols are where the kernel was linked, and the text must show where it ran.
    bool needs_slide();

    // The answer lasts until the next call.
    const BootMatch &match(const Boot &boot);

    // Two boots of one kernel write the same messages but for addresses and times. Call these
    // before match(): if the running kernel's own log has one of them, the boot is that kernel's.
    void seek_in_running_log(const Boot &boot, std::span<const uint64_t> addresses);
    void seek_in_running_log(const Boot &boot, std::string_view text);

    // Whether the name and the address agree, once the address is shifted.
    Fit check(const NamedAddress &named, uint64_t shift);

    // Takes back the last match, for the rest of its boot.
    void reject(const NamedAddress &named, const Boot &boot);

private:
    struct NameCheck {
        static constexpr size_t enough = 3;
        size_t weight = 0; // of the names that fit
        const NamedAddress *misfit = nullptr;
    };

    const std::vector<uint64_t> &starts_of(const std::string &name);
    uint64_t slide_step() const;
    bool may_be_randomized();
    std::vector<uint64_t> shifts_for(const NamedAddress &named);
    NameCheck check_names(const Boot &boot, uint64_t shift);
    bool may_be_running(const Boot &boot) const;
    bool has_link_addresses() const;
    BootMatch for_running_kernel(const Boot &boot);
    BootMatch from_headers(const Boot &boot);
    BootMatch from_headers_and_names(const Boot &boot);
    BootMatch no_match(std::string why_not) const;
    BootMatch no_match_for(const NamedAddress &named, const Boot &boot) const;

    const Symbolizer &resolver_;
    Target target_;
    bool slide_is_given_;
    std::optional<bool> may_be_randomized_;
    std::map<std::string, std::vector<uint64_t>, std::less<>> starts_; // in the core, by name
    std::optional<std::pair<uint64_t, uint64_t>> matched_;             // a boot's start and version
    std::optional<uint64_t> refused_boot_;
    std::optional<uint64_t> running_boot_;
    std::string running_log_;
    time_t running_log_time_ = 0;
    BootMatch match_;
};

} // namespace ksr
