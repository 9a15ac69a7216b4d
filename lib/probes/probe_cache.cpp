// SPDX-License-Identifier: MIT
//
// The file is a line with the state, and then entries. An entry is a pattern and the size of its
// records, each with a NUL, and then those records. A record is a RecordHead, and then the strings
// of a Probe, each with a NUL.
#include "probes/probe_cache.hpp"

#include "base/number.hpp"
#include "base/version.hpp"
#include "base/words.hpp"
#include "probes/kprobe_rules.hpp"

#include <array>

namespace ksr {
namespace {

constexpr std::string_view cache_name = "probes";
// Every call reads the whole file.
constexpr size_t largest_cache = 1 << 20;

struct [[gnu::packed]] RecordHead {
    uint64_t address;
    uint8_t unique, kprobe, kprobe_multi, fentry;
};

constexpr std::array probe_strings{&Probe::name, &Probe::module, &Probe::clone_of, &Probe::target,
                                   &Probe::reason};

std::string records_of(const std::vector<Probe> &probes) {
    std::string records;
    for (const Probe &probe : probes) {
        const ksymres_probe view = probe.view();
        const RecordHead head{view.address, view.unique, view.kprobe, view.kprobe_multi,
                              view.fentry};
        records.append(reinterpret_cast<const char *>(&head), sizeof head);
        for (const auto text : probe_strings)
            records.append(probe.*text).push_back('\0');
    }
    return records;
}

std::vector<Probe> probes_in(std::string_view records) {
    std::vector<Probe> probes;
    while (records.size() > sizeof(RecordHead)) {
        RecordHead head{};
        records.remove_prefix(records.copy(reinterpret_cast<char *>(&head), sizeof head));
        probes.push_back({.address = head.address,
                          .unique = head.unique != 0,
                          .kprobe = static_cast<ksymres_verdict>(head.kprobe),
                          .kprobe_multi = static_cast<ksymres_verdict>(head.kprobe_multi),
                          .fentry = static_cast<ksymres_verdict>(head.fentry)});
        for (const auto text : probe_strings)
            probes.back().*text = take_until(records, '\0');
    }
    return probes;
}

} // namespace

ProbeCache::ProbeCache()
    : modules_(ModuleSet::read()), state_(std::to_string(modules_.state) + ' ' + version() +
                                          (lockdown_forbids_kprobes() ? " lockdown\n" : "\n")) {
    if (const std::string stored = folder_.load(cache_name).value_or("");
        stored.starts_with(state_))
        entries_ = stored.substr(state_.size());
    for (std::string_view rest = entries_; !rest.empty();) {
        const std::string_view pattern = take_until(rest, '\0');
        const size_t size = parse_number(take_until(rest, '\0')).value_or(0);
        records_by_pattern_.emplace(pattern, rest.substr(0, size));
        rest.remove_prefix(std::min(size, rest.size()));
    }
}

std::vector<Probe> ProbeCache::find(std::string_view pattern) const {
    const auto found = records_by_pattern_.find(pattern);
    return found != records_by_pattern_.end() ? probes_in(found->second) : std::vector<Probe>{};
}

void ProbeCache::add(std::span<const char *const> patterns, std::span<const Probes> answers) const
    try {
    std::string added;
    for (size_t i = 0; i < patterns.size(); ++i)
        if (const std::string records = records_of(answers[i].places);
            !records.empty() && added.size() + records.size() < largest_cache)
            added += patterns[i] + ('\0' + std::to_string(records.size())) + '\0' + records;
    if (added.empty())
        return;
    folder_.begin_writing();
    modules_.require_settled();
    modules_.require_unchanged();
    folder_.store(cache_name, state_ + added +
                                  (added.size() + entries_.size() < largest_cache ? entries_ : ""));
} catch (const Error &) {
    // The next call finds its answers as this one did.
}

} // namespace ksr
