// SPDX-License-Identifier: MIT
#pragma once

#include "probes/ftrace_sites.hpp"
#include "probes/symbols_by_name.hpp"
#include "probes/verdict.hpp"

namespace ksr {

// A function's ftrace site, on which all three kinds of probes depend.
struct Site {
    Verdict exists;
    uint64_t address = 0; // zero if it is not known
    // It is that of an overridden weak function, whose code follows this one's and has no symbol.
    bool is_disabled = false;

    // For the probes that ftrace itself calls.
    Verdict is_usable() const {
        return is_disabled ? Verdict::unknown("its ftrace site is disabled, so a probe that the "
                                              "kernel accepts there may never fire")
                           : exists;
    }
};

// What the rules for every kind of probe draw on, as of one state of the modules.
class Evidence {
public:
    Evidence(const KernelAccess &running, SymbolsByName &listed);

    // A function that only one configuration has, and that cannot be inlined, shows the feature.
    bool has_function(std::string_view name) const { return symbols.in_core(name).has_value(); }
    bool has_ftrace() const { return sites_.has_value(); }
    bool lacks_sites() const { return sites_ && !sites_->failure().empty(); }
    bool is_x86_64() const { return target.is(Architecture::x86, 8); }

    // No for code that the kernel has freed. Unknown for a module that is still loading.
    Verdict is_loaded(const ListedSymbol &function);
    Site site_of(const ListedSymbol &function);

    // The start of an x86-64 function's code, after any ENDBR. Empty if it cannot be read.
    std::string first_instruction(const ListedSymbol &function) const;

    const KernelAccess &kernel;
    SymbolsByName &symbols;
    const Target target;

private:
    Site site_by_name(const ListedSymbol &function, std::string_view listed_name);

    Range text_;
    std::optional<FtraceSites> sites_;
    std::unordered_map<const Image *, bool> is_live_;
};

} // namespace ksr
