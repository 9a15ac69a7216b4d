// SPDX-License-Identifier: MIT
#include "probes/entries.hpp"

#include "base/words.hpp"
#include "core/pattern.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

namespace ksr {
namespace {

// Null for a place where a call arrives.
const char *why_no_entry(const ListedSymbol &symbol, std::span<const Range> core_text) {
    const auto holds_it = [&](Range section) { return section.contains(symbol.address); };
    if (!is_text_type(symbol.type) || symbol.name.starts_with('$') ||
        stem_of(symbol.name).empty() ||
        (symbol.image->is_core() && std::ranges::none_of(core_text, holds_it)))
        return "it is not a function";
    if (symbol.name.starts_with("__pfx_") || symbol.name.starts_with("__cfi_"))
        return "it is the padding before a function";
    for (std::string_view rest = symbol.name.substr(stem_of(symbol.name).size()); !rest.empty();) {
        const std::string_view suffix = take_until(rest, '.');
        if (suffix == "cold")
            return "it is the cold part of a function, which no call enters";
        if (suffix == "localalias" || suffix == "cfi_jt")
            return "it is the compiler's alias for a function";
    }
    return nullptr;
}

// The stems that a pattern may match and, for a glob, the names that it does.
struct Candidates {
    std::vector<std::string_view> stems;
    std::unordered_set<const char *> names;
};

Candidates match_glob(const KernelMap &map, const std::string &glob) {
    Candidates found;
    std::unordered_set<std::string_view> stems;
    const auto add = [&](const ksymres_entry &entry) {
        found.names.insert(entry.name);
        stems.insert(stem_of(entry.name));
        return 0;
    };
    Pattern(glob).visit_matches(map, nullptr, add);
    if (!glob.ends_with('*'))
        Pattern(glob + ".*").visit_matches(map, nullptr, add);
    found.stems.assign(stems.begin(), stems.end());
    return found;
}

} // namespace

FunctionName::FunctionName(std::string_view pattern) {
    if (words::contains(pattern, ":"))
        module = take_until(pattern, ':');
    name = pattern;
    std::ranges::replace(module, '-', '_');
}

bool FunctionName::covers(std::string_view symbol, std::string_view owner) const {
    return words::skip(symbol, name) && (symbol.empty() || symbol.front() == '.') &&
           (module.empty() || module == (owner.empty() ? "vmlinux" : owner));
}

std::vector<Entries> find_entries(SymbolsByName &symbols, std::span<const char *const> patterns) {
    std::vector<Entries> all;
    std::vector<Candidates> candidates;
    std::vector<std::string_view> stems;
    for (const char *given : patterns) {
        const std::string_view pattern = given ? given : "*";
        const Entries &entries = all.emplace_back(Entries{FunctionName(pattern)});
        const Candidates &added = candidates.emplace_back(
            entries.wanted.is_glob()
                ? match_glob(symbols.map(), std::string(pattern))
                : Candidates{
                      {stem_of(pattern.substr(pattern.size() - entries.wanted.name.size()))}});
        stems.insert(stems.end(), added.stems.begin(), added.stems.end());
    }
    symbols.gather(stems);

    const std::array core_text{symbols.core_section("_stext", "_etext"),
                               symbols.core_section("_sinittext", "_einittext"),
                               symbols.core_section("__init_begin", "__init_end")};
    for (size_t i = 0; i < all.size(); ++i) {
        Entries &entries = all[i];
        const bool is_glob = entries.wanted.is_glob();
        for (const std::string_view stem : candidates[i].stems) {
            for (const ListedSymbol &symbol : symbols.with_stem(stem)) {
                if (is_glob ? !candidates[i].names.contains(symbol.name.data())
                            : !entries.wanted.covers(symbol.name, symbol.image->module.name))
                    continue;
                if (const char *why = why_no_entry(symbol, core_text))
                    entries.other_match = why;
                else
                    entries.functions.push_back(symbol);
            }
        }
        std::ranges::sort(entries.functions, is_listed_before);
    }
    return all;
}

} // namespace ksr
