// SPDX-License-Identifier: MIT
//
// What kernel/kprobes.c, kernel/trace/trace_kprobe.c and kernel/trace/fprobe.c accept.
#pragma once

#include "probes/evidence.hpp"
#include "probes/kprobe_blacklist.hpp"

namespace ksr {

bool lockdown_forbids_kprobes();

class KprobeRules {
public:
    explicit KprobeRules(Evidence &evidence);

    bool lacks_blacklist() const { return has_kprobes_.is_yes() && !blacklist_; }

    // Through kprobe_events or perf_event_open(). The function must be loaded.
    Verdict kprobe(const ListedSymbol &function, const Site &site);
    Verdict kprobe_multi(const Site &site) const;

private:
    Verdict is_off_blacklist(const ListedSymbol &function, const ListedSymbol *origin) const;
    Verdict allows_notrace();
    Verdict allows_breakpoint(const ListedSymbol &function) const;

    Evidence &evidence_;
    Verdict has_kprobes_;
    Verdict has_kprobe_multi_;
    bool has_kprobes_on_ftrace_;
    std::optional<KprobeBlacklist> blacklist_;
    std::optional<Verdict> allows_notrace_;
};

} // namespace ksr
