// SPDX-License-Identifier: MIT
#include "probes/probes.hpp"

#include "base/hex.hpp"
#include "base/words.hpp"
#include "core/name_index.hpp"
#include "probes/entries.hpp"
#include "probes/fentry_rules.hpp"
#include "probes/kprobe_rules.hpp"
#include "probes/missing_function.hpp"
#include "probes/probe_cache.hpp"

namespace ksr {
namespace {

// kprobe_events takes NAME, MODULE:NAME or an address.
std::string target_of(const ListedSymbol &function, SymbolsByName &symbols) {
    const Image *image = function.image;
    // Some kernels drop the suffixes of link-time optimisation when they compare names.
    if (symbols.count_named(function.name, image->is_core() ? nullptr : image) != 1 ||
        words::contains(function.name, lto_suffix))
        return hex(function.address);
    return (image->is_core() ? "" : image->module.name + ':') + std::string(function.name);
}

std::string join_reasons(std::initializer_list<Verdict> verdicts) {
    std::string text;
    for (const Verdict &verdict : verdicts)
        if (!words::contains(text, verdict.reason))
            text.append(text.empty() ? "" : "; ").append(verdict.reason);
    return text;
}

class Prober {
public:
    Prober(const KernelAccess &kernel, SymbolsByName &symbols,
           std::span<const ListedSymbol> functions, bool modules_are_changing)
        : evidence_(kernel, symbols), kprobes_(evidence_), fentries_(evidence_, functions),
          modules_are_changing_(modules_are_changing) {}

    // Whether another caller, with other privileges or mounts, could learn no more.
    bool has_all_evidence() const {
        return !modules_are_changing_ && evidence_.kernel.memory() && !evidence_.lacks_sites() &&
               !kprobes_.lacks_blacklist() && has_sysfs_btf();
    }

    Probe describe(const ListedSymbol &function) {
        Verdict kprobe = modules_are_changing_ && !function.image->is_core()
                             ? Verdict::unknown("modules keep loading and unloading")
                             : evidence_.is_loaded(function);
        Verdict kprobe_multi = kprobe;
        Verdict fentry = kprobe;
        if (kprobe.is_yes()) {
            const Site site = evidence_.site_of(function);
            kprobe = kprobes_.kprobe(function, site);
            kprobe_multi = kprobes_.kprobe_multi(site);
            fentry = fentries_.fentry(function, site);
        }
        const std::string_view stem = stem_of(function.name);
        return {.address = function.address,
                .name = std::string(function.name),
                .module = function.image->module.name,
                .clone_of = std::string(stem != function.name ? stem : ""),
                .target = target_of(function, evidence_.symbols),
                .reason = join_reasons({kprobe, kprobe_multi, fentry}),
                .unique = evidence_.symbols.count_named(function.name) == 1,
                .kprobe = kprobe.value,
                .kprobe_multi = kprobe_multi.value,
                .fentry = fentry.value};
    }

private:
    Evidence evidence_;
    KprobeRules kprobes_;
    FentryRules fentries_;
    bool modules_are_changing_;
};

Probes describe_miss(const Entries &entries, MissingFunctions &missing) {
    if (entries.wanted.is_glob()) {
        const std::string reason = missing.why_no_module(entries.wanted.module);
        return {.reason = reason.empty() ? "no function matches it" : reason};
    }
    if (entries.other_match)
        return {.reason = entries.other_match};
    if (std::string reason = missing.why(entries.wanted.module, entries.wanted.name);
        !reason.empty())
        return {.reason = std::move(reason)};
    return {.reason = "no function has this name; it may be a macro, inlined everywhere, or in a "
                      "module that is not loaded",
            .may_be_inlined = !entries.wanted.name.empty()};
}

struct Findings {
    std::vector<Probes> answers;
    bool are_complete; // and so may be cached
};

Findings probe_once(const Symbolizer &symbolizer, const KernelAccess &kernel,
                    std::span<const char *const> patterns, bool modules_are_changing) {
    // Whether a name is unique depends on every module, whichever the pattern names.
    SymbolsByName symbols(
        symbolizer.map({.bpf = false, .module = [](const std::string &) { return true; }}));
    const std::vector<Entries> found = find_entries(symbols, patterns);
    std::vector<ListedSymbol> functions;
    for (const Entries &entries : found)
        functions.insert(functions.end(), entries.functions.begin(), entries.functions.end());

    std::optional<Prober> prober;
    if (!functions.empty())
        prober.emplace(kernel, symbols, functions, modules_are_changing);
    MissingFunctions missing(symbols);
    std::vector<Probes> answers;
    for (const Entries &entries : found) {
        Probes &answer = answers.emplace_back(
            entries.functions.empty() ? describe_miss(entries, missing) : Probes{});
        for (const ListedSymbol &function : entries.functions)
            answer.places.push_back(prober->describe(function));
    }
    return {std::move(answers), prober && prober->has_all_evidence()};
}

uint64_t generation_of_modules(const Symbolizer &symbolizer) {
    const auto held = symbolizer.resolver().lock();
    return symbolizer.source().generation(Lifetime::modules);
}

// The symbols, ftrace's records and the blacklist agree only if no module came or went.
Findings ask_kernel(const Symbolizer &symbolizer, const KernelAccess &kernel,
                    std::span<const char *const> patterns) {
    constexpr int attempts = 4;
    for (int attempt = 0; attempt < attempts; ++attempt) {
        try {
            const uint64_t generation = generation_of_modules(symbolizer);
            Findings findings = probe_once(symbolizer, kernel, patterns, false);
            if (generation_of_modules(symbolizer) == generation)
                return findings;
        } catch (const TornRead &) {
            continue;
        }
    }
    return probe_once(symbolizer, kernel, patterns, true);
}

// The kallsyms backend answers from the kernel's files alone.
std::optional<ProbeCache> open_probe_cache(const Symbolizer &symbolizer) try {
    if (symbolizer.backend() == KSYMRES_BACKEND_KALLSYMS)
        return std::nullopt;
    return std::optional<ProbeCache>(std::in_place);
} catch (const Error &) {
    return std::nullopt;
}

} // namespace

ksymres_probe Probe::view() const {
    const auto or_null = [](const std::string &text) {
        return text.empty() ? nullptr : text.c_str();
    };
    return {.address = address,
            .name = or_null(name),
            .module = or_null(module),
            .clone_of = or_null(clone_of),
            .target = or_null(target),
            .reason = or_null(reason),
            .unique = unique,
            .kprobe = static_cast<uint8_t>(kprobe),
            .kprobe_multi = static_cast<uint8_t>(kprobe_multi),
            .fentry = static_cast<uint8_t>(fentry)};
}

std::vector<Probes> find_probes(const Symbolizer &symbolizer,
                                std::span<const char *const> patterns) {
    require(symbolizer.source().is_running_kernel(),
            "only the running kernel can say where a probe attaches");
    std::optional<ProbeCache> cache = open_probe_cache(symbolizer);
    std::vector<Probes> answers(patterns.size());
    std::vector<const char *> uncached;
    for (size_t i = 0; i < patterns.size(); ++i) {
        const char *pattern = patterns[i] ? patterns[i] : "*";
        if (cache)
            answers[i].places = cache->find(pattern);
        if (answers[i].places.empty())
            uncached.push_back(pattern);
    }
    if (uncached.empty())
        return answers;

    const KernelAccess kernel(symbolizer);
    Findings findings = ask_kernel(symbolizer, kernel, uncached);
    if (cache && findings.are_complete)
        cache->add(uncached, findings.answers);
    auto next = findings.answers.begin();
    for (Probes &answer : answers)
        if (answer.places.empty())
            answer = std::move(*next++);
    return answers;
}

} // namespace ksr
