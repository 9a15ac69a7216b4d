// SPDX-License-Identifier: MIT
//
// A header-only C++20 wrapper. The rules are those of ksymres.h, except that failures throw,
// and that only an exception from a visitor ends its walk.
#pragma once

#if __cplusplus < 202002L
#error "ksymres.hpp needs -std=c++20; ksymres.h works with any C or C++"
#endif

#include <exception>
#include <ksymres/ksymres.h>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

// The plain name belongs to the C API's struct.
namespace ksymrespp {

class Error : public std::runtime_error {
public:
    explicit Error(int code) : std::runtime_error(ksymres_last_error()), code_(code) {}
    // A positive errno value.
    int code() const noexcept { return code_; }

private:
    int code_;
};

using Symbol = ksymres_symbol;

namespace detail {

inline void check(int result) {
    if (result < 0)
        throw Error(-result);
}

// Runs a C walk with any callable, and carries the callable's exception around the C frames.
// An indexed walk passes the index of a pattern before each item.
template <class Item, class... Index, class Visit, class Walk>
void walk(Visit &visit, Walk start) {
    struct State {
        Visit &visit;
        std::exception_ptr failure;
    } state{visit, nullptr};
    const int result = start(
        [](Index... index, const Item *item, void *context) {
            auto &shared = *static_cast<State *>(context);
            try {
                shared.visit(index..., *item);
                return 0;
            } catch (...) {
                shared.failure = std::current_exception();
                return 1;
            }
        },
        &state);
    if (state.failure)
        std::rethrow_exception(state.failure);
    check(result);
}

} // namespace detail

inline std::string to_string(const Symbol &symbol, unsigned flags = 0) {
    std::string text(ksymres_format(&symbol, flags, nullptr, 0), '\0');
    ksymres_format(&symbol, flags, text.data(), text.size() + 1);
    return text;
}

inline bool is_guessed(const Symbol &symbol) noexcept {
    return symbol.flags & KSYMRES_SYMBOL_GUESSED;
}

class Resolver {
public:
    // The flags are KSYMRES_OPEN_*.
    explicit Resolver(ksymres_backend backend = KSYMRES_BACKEND_AUTO, const char *path = nullptr,
                      uint64_t slide = 0, uint64_t flags = 0)
        : Resolver(ksymres_options{0, path, slide, backend, 0, flags}) {}

    // Sets the size of the options itself.
    explicit Resolver(ksymres_options options) {
        options.size = sizeof options;
        ksymres *opened = nullptr;
        detail::check(ksymres_open(&options, &opened));
        handle_.reset(opened);
    }

    ksymres *get() const noexcept { return handle_.get(); }
    ksymres_backend backend() const noexcept { return ksymres_get_backend(get()); }

    const ksymres_kernel &kernel() const {
        const ksymres_kernel *kernel = nullptr;
        detail::check(ksymres_get_kernel(get(), &kernel));
        return *kernel;
    }

    uint64_t generation() const {
        uint64_t generation = 0;
        detail::check(ksymres_get_generation(get(), &generation));
        return generation;
    }

    Symbol resolve(uint64_t address, unsigned flags = 0) const {
        Symbol symbol{};
        detail::check(ksymres_resolve(get(), &address, 1, flags, &symbol, sizeof symbol));
        return symbol;
    }

    // Reusing one vector keeps warm batches free of allocation.
    void resolve(std::span<const uint64_t> addresses, std::vector<Symbol> &symbols,
                 unsigned flags = 0) const {
        symbols.resize(addresses.size());
        detail::check(ksymres_resolve(get(), addresses.data(), addresses.size(), flags,
                                      symbols.data(), sizeof(Symbol)));
    }

    template <class Visit>
    void lookup(const char *pattern, Visit visit) const {
        detail::walk<ksymres_entry>(visit, [&](ksymres_entry_visitor each, void *context) {
            return ksymres_lookup(get(), pattern, each, context);
        });
    }

    // Calls visit(index of the pattern, entry).
    template <class Visit>
    void lookup_batch(std::span<const char *const> patterns, Visit visit) const {
        detail::walk<ksymres_entry, size_t>(visit, [&](auto each, void *context) {
            return ksymres_lookup_batch(get(), patterns.data(), patterns.size(), each, context);
        });
    }

    template <class Visit>
    void list_modules(Visit visit) const {
        detail::walk<ksymres_module>(visit, [&](ksymres_module_visitor each, void *context) {
            return ksymres_list_modules(get(), each, context);
        });
    }

    void save_snapshot(const char *path) const {
        detail::check(ksymres_save_snapshot(get(), path, nullptr, 0));
    }

    void save_snapshot(const char *path, std::span<const uint64_t> hits) const {
        const uint64_t none = 0;
        detail::check(
            ksymres_save_snapshot(get(), path, hits.empty() ? &none : hits.data(), hits.size()));
    }

private:
    std::unique_ptr<ksymres, decltype(&ksymres_close)> handle_{nullptr, ksymres_close};
};

class Watch {
public:
    Watch() {
        ksymres_watch *opened = nullptr;
        detail::check(ksymres_watch_open(&opened));
        handle_.reset(opened);
    }

    int fd() const noexcept { return ksymres_watch_get_fd(handle_.get()); }

    template <class Visit>
    void read(Visit visit) {
        detail::walk<ksymres_event>(visit, [&](ksymres_event_visitor each, void *context) {
            return ksymres_watch_read(handle_.get(), each, context);
        });
    }

private:
    std::unique_ptr<ksymres_watch, decltype(&ksymres_watch_close)> handle_{nullptr,
                                                                           ksymres_watch_close};
};

} // namespace ksymrespp
