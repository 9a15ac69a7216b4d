// SPDX-License-Identifier: MIT
#include "source/symbolizer.hpp"

#include "core/pattern.hpp"
#include "saved/snapshot/snapshot.hpp"

#include <algorithm>

namespace ksr {
namespace {

// The scopes refer to the patterns, and the result to the scopes.
Scope union_of(const std::vector<Scope> &scopes) {
    Scope all{.core = std::ranges::any_of(scopes, &Scope::core),
              .bpf = std::ranges::any_of(scopes, &Scope::bpf)};
    if (std::ranges::any_of(scopes, [](const Scope &scope) { return bool(scope.module); }))
        all.module = [&scopes](const std::string &name) {
            return std::ranges::any_of(
                scopes, [&](const Scope &scope) { return scope.module && scope.module(name); });
        };
    return all;
}

} // namespace

Symbolizer::Symbolizer(const SourceRequest &request)
    : path_(request.path.value_or("")), source_(open_source(request)),
      resolver_(std::make_unique<Resolver>(*source_, request.flags & KSYMRES_OPEN_GUESS,
                                           request.on_reason)) {}

ksymres_backend Symbolizer::backend() const {
    const auto held = resolver_->lock();
    return source_->backend();
}

Target Symbolizer::target() const {
    const auto held = resolver_->lock();
    return source_->identify().target;
}

Generation Symbolizer::generation() const {
    const auto held = resolver_->lock();
    return source_->overall_generation();
}

std::vector<Module> Symbolizer::modules(std::string_view name) const {
    const auto held = resolver_->lock();
    return source_->modules(name);
}

KernelMap Symbolizer::map(const Scope &scope) const {
    const auto held = resolver_->lock();
    return source_->map(scope);
}

void Symbolizer::lookup(const char *pattern, const EntryVisitor &visit) const {
    lookup_batch({&pattern, 1}, [&](size_t, const ksymres_entry &entry) {
        visit(entry);
        return 0;
    });
}

int Symbolizer::lookup_batch(std::span<const char *const> patterns,
                             const MatchVisitor &visit) const {
    if (patterns.empty())
        return 0;
    std::vector<Pattern> searches;
    std::vector<Scope> scopes;
    searches.reserve(patterns.size());
    scopes.reserve(patterns.size());
    for (const char *pattern : patterns)
        scopes.push_back(searches.emplace_back(pattern ? pattern : "*").scope());
    KernelMap tables = map(scopes.size() == 1 ? scopes.front() : union_of(scopes));

    std::vector<std::string_view> exact_names;
    for (const Pattern &search : searches)
        if (const auto name = search.exact_name())
            exact_names.push_back(*name);
    // Sorting a table by name, and hashing its names, cost about this many passes over it.
    constexpr size_t passes_per_sort = 32;
    constexpr size_t passes_per_hashing = 8;
    if (searches.size() - exact_names.size() > passes_per_sort)
        for (Image &image : tables.images)
            image.symbols = image.symbols.with_name_order();
    const auto names = exact_names.size() > passes_per_hashing
                           ? std::make_unique<NameIndex>(tables, exact_names)
                           : nullptr;
    for (size_t index = 0; index < searches.size(); ++index)
        if (const int stop =
                searches[index].visit_matches(tables, names.get(), [&](const ksymres_entry &entry) {
                    return visit(index, entry);
                }))
            return stop;
    return 0;
}

std::string Symbolizer::snapshot(std::optional<std::span<const uint64_t>> hits) const {
    KernelMap whole = map(Scope::everything());
    if (hits)
        whole = keep_hits(whole, *hits);
    return serialize_snapshot(whole);
}

} // namespace ksr
