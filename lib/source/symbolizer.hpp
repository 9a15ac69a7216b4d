// SPDX-License-Identifier: MIT
#pragma once

#include "core/resolver.hpp"
#include "source/open_source.hpp"

namespace ksr {

// An open source with its caches: what the tool and the C API ask. Any number of threads may share
// one, and visitors may call back in.
class Symbolizer {
public:
    using EntryVisitor = std::function<void(const ksymres_entry &)>;
    // Gets the index of the pattern. Anything but zero ends the walk, which returns it.
    using MatchVisitor = std::function<int(size_t, const ksymres_entry &)>;

    explicit Symbolizer(const SourceRequest &request = {});

    // The flags are KSYMRES_RESOLVE_*.
    Symbol resolve(uint64_t address, unsigned flags = 0) const {
        Symbol symbol{};
        resolver_->resolve({&address, 1}, flags, &symbol);
        return symbol;
    }
    void resolve(std::span<const uint64_t> addresses, std::vector<Symbol> &symbols,
                 unsigned flags = 0) const {
        symbols.resize(addresses.size());
        resolver_->resolve(addresses, flags, symbols.data());
    }

    // Empty if the address has a name, or if the source can say no more than that it has none.
    std::string why_unknown(uint64_t address) const { return resolver_->why_unknown(address); }
    bool gives_guesses() const { return resolver_->gives_guesses(); }

    // The patterns are those of ksymres_lookup(); a null one matches all.
    void lookup(const char *pattern, const EntryVisitor &visit) const;
    int lookup_batch(std::span<const char *const> patterns, const MatchVisitor &visit) const;

    const ksymres_kernel &kernel() const { return resolver_->kernel(); }
    ksymres_backend backend() const;
    Target target() const;
    Generation generation() const;
    // Newest first; only the one of that name, unless the name is empty.
    std::vector<Module> modules(std::string_view name = {}) const;
    // It shares its tables with the source, but needs no lock.
    KernelMap map(const Scope &scope) const;

    // The content of a snapshot. With hits, only the symbols at those addresses are kept.
    std::string snapshot(std::optional<std::span<const uint64_t>> hits = {}) const;
    // Empty for the running kernel.
    const std::string &path() const { return path_; }

    Resolver &resolver() const { return *resolver_; }
    // Hold the resolver's lock for whatever may change it.
    SymbolSource &source() const { return *source_; }

private:
    std::string path_;
    std::unique_ptr<SymbolSource> source_;
    std::unique_ptr<Resolver> resolver_;
};

} // namespace ksr
