// SPDX-License-Identifier: MIT
#pragma once

#include "core/range_cache.hpp"
#include "core/readers.hpp"
#include "core/string_pool.hpp"
#include "core/symbol_source.hpp"

#include <mutex>

namespace ksr {

// Puts the caches in front of a source, and makes it safe to share between threads.
class Resolver {
public:
    // Gets a message about the first address that is unknown for each reason. It is called with
    // the lock held.
    using ReasonHandler = std::function<void(std::string_view message)>;

    explicit Resolver(SymbolSource &source, bool gives_guesses = false,
                      ReasonHandler on_reason = {})
        : lowest_(source.lowest_address()), gives_guesses_(gives_guesses), source_(source),
          on_reason_(std::move(on_reason)) {}

    // The flags are KSYMRES_RESOLVE_*.
    void resolve(std::span<const uint64_t> addresses, unsigned flags, Symbol *symbols);

    // Asks the source again. Empty if the address has a name, or if nothing more can be said.
    std::string why_unknown(uint64_t address);
    bool gives_guesses() const { return gives_guesses_; }

    const ksymres_kernel &kernel();

    // Hold this to use the source directly.
    std::unique_lock<std::mutex> lock();

private:
    using Entry = RangeCache::Entry;
    using Symbols = std::span<Symbol *>;

    // What holds for one generation of the modules, or of the BPF code.
    struct GenerationCache {
        const Lifetime lifetime;
        std::atomic<uint64_t> generation{}; // zero while it is being emptied
        RangeCache symbols;
    };

    struct Call {
        uint64_t bias; // 1 for return addresses
        bool is_long;  // enough for its addresses to come up again
        bool begun = false;
        // The generation of each generation cache that was current at some moment of this call.
        std::array<uint64_t, 2> current{};
    };

    struct Located {
        const char *name;
        const char *build_id;
        Module module;
    };

    // Without the mutex. These return the symbols that are left to do.
    bool is_current(Call &call, const GenerationCache &cache, uint64_t generation) const;
    Symbols resolve_warm(Call &call, Symbols misses);
    Symbols locate_warm(Call &call, Symbols symbols);

    // With the mutex.
    void begin(Call &call);
    void renew(Call &call, GenerationCache &cache, uint64_t generation);
    const Entry *find(Call &call, uint64_t address);
    void resolve_cold(Call &call, Symbols misses);
    void find_or_ask(Call &call, Symbols misses);
    void ask(Call &call, Symbols symbols);
    std::string reason_of(const Answer &answer) const;
    void withhold_guess(Answer &answer, uint64_t address);
    Entry remember(Call &call, const Answer &answer, uint64_t address);
    void locate_cold(Call &call, Symbols symbols);
    const Located &find_module(const char *name);

    // Read without the mutex; the last three only during a visit.
    Readers readers_;
    const uint64_t lowest_;
    const bool gives_guesses_;
    RangeCache forever_;
    std::atomic<const BucketTable *> core_{};
    std::atomic<const ksymres_kernel *> known_kernel_{};
    GenerationCache modules_{Lifetime::modules};
    GenerationCache bpf_{Lifetime::bpf};
    // For LOCATE, in the modules' generation: an entry's name is a build ID, and it starts where
    // its region does.
    RangeCache regions_;

    std::mutex mutex_;
    SymbolSource &source_;
    ReasonHandler on_reason_;
    std::vector<const char *> told_reasons_;
    std::optional<std::unique_ptr<const BucketTable>> offered_core_;
    StringPool strings_;
    RangeCache this_call_;
    std::vector<Answer> answers_;
    std::vector<Located> located_;
    ksymres_kernel kernel_{};
};

} // namespace ksr
