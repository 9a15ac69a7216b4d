// SPDX-License-Identifier: MIT
#include "core/resolver.hpp"

#include "base/hex.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

namespace ksr {
namespace {

// How many addresses are tried against the lock-free cache before the misses are dealt with.
constexpr size_t chunk_size = 256;
// How many go to the source at once. Few, because each answer may settle many that follow.
constexpr size_t round_size = 32;
// The core's whole table soon repays its fetching, but takes megabytes. A typical profile has fewer
// functions than this, and stays small.
constexpr size_t symbols_before_table = 4096;
// Bounds the memory that a huge batch of junk can take.
constexpr size_t most_call_entries = 8192;

// Field by field, this would take twice the stores, and stores are what a warm batch waits for.
inline void fill(Symbol &symbol, uint64_t address, const RangeCache::Entry &entry) {
    using Entry = RangeCache::Entry;
    constexpr size_t names = offsetof(Symbol, build_id) - offsetof(Symbol, size);
    constexpr size_t tail = sizeof(Symbol) - offsetof(Symbol, name_length);
    static_assert(offsetof(Entry, name_length) - offsetof(Entry, size) == names &&
                  sizeof(Entry) - offsetof(Entry, name_length) >= tail);
    symbol.address = address;
    symbol.offset = address - entry.start;
    std::memcpy(&symbol.size, &entry.size, names);
    symbol.build_id = nullptr;
    symbol.image_offset = 0;
    std::memcpy(&symbol.name_length, &entry.name_length, tail);
}

void fill_or_clear(Symbol &symbol, const RangeCache::Entry &entry) {
    if (entry.name)
        fill(symbol, symbol.address, entry);
    else
        symbol = {.address = symbol.address};
}

void place(Symbol &symbol, const char *build_id, ksymres_region region, uint64_t start) {
    symbol.build_id = build_id;
    symbol.region = region;
    symbol.image_offset = region != KSYMRES_REGION_NONE ? symbol.address - start : 0;
}

void place_in_core(Symbol &symbol, const ksymres_kernel &kernel) {
    place(symbol, kernel.build_id,
          kernel.text_start != 0 ? KSYMRES_REGION_TEXT : KSYMRES_REGION_NONE, kernel.text_start);
}

size_t index_of(Lifetime lifetime) {
    return lifetime == Lifetime::bpf ? 1 : 0;
}

} // namespace

void Resolver::resolve(std::span<const uint64_t> addresses, unsigned flags, Symbol *symbols) {
    const uint64_t bias = flags & KSYMRES_RESOLVE_BACKTRACE ? 1 : 0;
    Call call{.bias = bias, .is_long = addresses.size() > round_size};
    for (size_t first = 0; first < addresses.size(); first += chunk_size) {
        const auto chunk = addresses.subspan(first, std::min(chunk_size, addresses.size() - first));
        Symbol *answers = symbols + first;
        std::array<Symbol *, chunk_size> misses;
        size_t miss_count = 0;
        const auto miss = [&](size_t i) {
            answers[i].address = chunk[i];
            misses[miss_count++] = &answers[i];
        };
        const auto hit = [&](size_t i, const RangeCache::Entry &entry) {
            fill(answers[i], chunk[i], entry);
        };
        if (const BucketTable *core = core_.load(std::memory_order_acquire)) {
            for (size_t i = 0; i < chunk.size(); ++i) {
                if (core->find(chunk[i], bias, answers[i]))
                    continue;
                if (const RangeCache::Entry *entry = forever_.find(chunk[i] - bias))
                    hit(i, *entry);
                else
                    miss(i);
            }
        } else {
            forever_.find_each(chunk, bias, hit, miss);
        }
        if (miss_count != 0)
            if (const Symbols left = resolve_warm(call, {misses.data(), miss_count}); !left.empty())
                resolve_cold(call, left);

        if (flags & KSYMRES_RESOLVE_LOCATE) {
            const ksymres_kernel &core = kernel();
            size_t in_modules = 0;
            for (Symbol &symbol : std::span(answers, chunk.size())) {
                if (symbol.status == KSYMRES_STATUS_CORE)
                    place_in_core(symbol, core);
                else if (symbol.status == KSYMRES_STATUS_MODULE)
                    misses[in_modules++] = &symbol;
            }
            if (in_modules != 0)
                locate_cold(call, locate_warm(call, {misses.data(), in_modules}));
        }
    }
}

inline bool Resolver::is_current(Call &call, const GenerationCache &cache,
                                 uint64_t generation) const {
    uint64_t &current = call.current[index_of(cache.lifetime)];
    if (current == 0)
        current = source_.peek_generation(cache.lifetime);
    return current == generation;
}

Resolver::Symbols Resolver::resolve_warm(Call &call, Symbols misses) {
    const Readers::Visit visit(readers_);
    const auto find_in = [&](const GenerationCache &cache, uint64_t address) {
        const uint64_t generation = cache.generation.load();
        const Entry *entry = generation != 0 ? cache.symbols.find(address) : nullptr;
        return entry && is_current(call, cache, generation) ? entry : nullptr;
    };
    size_t left = 0;
    for (Symbol *symbol : misses) {
        const uint64_t address = symbol->address - call.bias;
        if (address < lowest_)
            *symbol = {.address = symbol->address};
        else if (const Entry *in_module = find_in(modules_, address))
            fill(*symbol, symbol->address, *in_module);
        else if (const Entry *in_bpf = find_in(bpf_, address))
            fill(*symbol, symbol->address, *in_bpf);
        else
            misses[left++] = symbol;
    }
    return misses.first(left);
}

Resolver::Symbols Resolver::locate_warm(Call &call, Symbols symbols) {
    const Readers::Visit visit(readers_);
    const uint64_t generation = modules_.generation.load();
    if (generation == 0 || !is_current(call, modules_, generation))
        return symbols;
    size_t left = 0;
    for (Symbol *symbol : symbols) {
        const Entry *region = regions_.find(symbol->address - call.bias);
        // Module names are interned, so their pointers can be compared.
        if (region && region->module == symbol->module)
            place(*symbol, region->name, static_cast<ksymres_region>(region->region),
                  region->start);
        else
            symbols[left++] = symbol;
    }
    return symbols.first(left);
}

std::unique_lock<std::mutex> Resolver::lock() {
    std::unique_lock held(mutex_);
    source_.begin_call();
    return held;
}

// Drops whatever may have gone stale with no sign.
void Resolver::begin(Call &call) {
    if (std::exchange(call.begun, true))
        return;
    source_.begin_call();
    this_call_.clear();
}

void Resolver::renew(Call &call, GenerationCache &cache, uint64_t generation) {
    call.current[index_of(cache.lifetime)] = generation;
    if (cache.generation.load(std::memory_order_relaxed) == generation)
        return;
    cache.generation.store(0);
    readers_.wait();
    cache.symbols.clear();
    if (&cache == &modules_) {
        regions_.clear();
        located_.clear();
    }
    cache.generation.store(generation);
}

const Resolver::Entry *Resolver::find(Call &call, uint64_t address) {
    for (GenerationCache *cache : {&modules_, &bpf_}) {
        if (!cache->symbols.find(address))
            continue;
        if (call.current[index_of(cache->lifetime)] != cache->generation)
            renew(call, *cache, source_.generation(cache->lifetime));
        if (const Entry *entry = cache->symbols.find(address))
            return entry;
    }
    const Entry *entry = this_call_.find(address);
    return entry ? entry : forever_.find(address);
}

void Resolver::resolve_cold(Call &call, Symbols misses) {
    const std::lock_guard guard(mutex_);
    begin(call);
    find_or_ask(call, misses);
    if (!offered_core_ && forever_.size() >= symbols_before_table)
        core_.store(offered_core_.emplace(source_.core_table()).get(), std::memory_order_release);
}

void Resolver::find_or_ask(Call &call, Symbols misses) {
    std::array<Symbol *, round_size> round;
    size_t count = 0;
    for (Symbol *symbol : misses) {
        if (const Entry *entry = find(call, symbol->address - call.bias))
            fill_or_clear(*symbol, *entry);
        else
            round[count++] = symbol;
        if (count == round.size() || (count != 0 && symbol == misses.back()))
            ask(call, {round.data(), std::exchange(count, 0)});
    }
}

void Resolver::ask(Call &call, Symbols symbols) {
    std::array<uint64_t, round_size> distinct;
    std::array<size_t, round_size> position;
    size_t count = 0;
    for (size_t i = 0; i < symbols.size(); ++i) {
        distinct[count] = symbols[i]->address - call.bias;
        position[i] = std::ranges::find(distinct, distinct[count]) - distinct.begin();
        count += position[i] == count;
    }

    answers_.assign(count, {});
    source_.resolve({distinct.data(), count}, answers_);
    for (size_t i = 0; i < count; ++i)
        withhold_guess(answers_[i], distinct[i] + call.bias);

    if (this_call_.size() > most_call_entries)
        this_call_.clear();
    for (size_t i = 0; i < symbols.size(); ++i)
        fill_or_clear(*symbols[i], remember(call, answers_[position[i]], distinct[position[i]]));
}

std::string Resolver::reason_of(const Answer &answer) const {
    if (answer.guessed && !gives_guesses_)
        return (answer.reason ? answer.reason : "its name cannot be proven") +
               std::string("; --guess gives the likely name");
    return answer.status == KSYMRES_STATUS_UNKNOWN && answer.reason ? answer.reason : "";
}

// Every answer passes through here before it reaches a cache or a caller.
void Resolver::withhold_guess(Answer &answer, uint64_t address) {
    const bool withholds = answer.guessed && !gives_guesses_;
    const bool has_reason = withholds || (answer.status == KSYMRES_STATUS_UNKNOWN && answer.reason);
    if (has_reason && on_reason_ && std::ranges::count(told_reasons_, answer.reason) == 0) {
        told_reasons_.push_back(answer.reason);
        on_reason_(hex(address) + " is unknown: " + reason_of(answer));
    }
    if (withholds)
        answer = {.reach = answer.reach};
}

std::string Resolver::why_unknown(uint64_t address) {
    const auto held = lock();
    Answer answer;
    if (address >= lowest_)
        source_.resolve({&address, 1}, {&answer, 1});
    return reason_of(answer);
}

Resolver::Entry Resolver::remember(Call &call, const Answer &answer, uint64_t address) {
    const bool found = answer.status != KSYMRES_STATUS_UNKNOWN;
    const bool keep = answer.reach.contains(address);
    RangeCache *cache = call.is_long ? &this_call_ : nullptr;
    if (found && answer.lifetime == Lifetime::forever) {
        cache = &forever_;
    } else if (found && answer.lifetime != Lifetime::call) {
        GenerationCache &current = answer.lifetime == Lifetime::modules ? modules_ : bpf_;
        renew(call, current, answer.generation);
        cache = &current.symbols;
    }
    // An earlier answer of this round may have covered it.
    if (const Entry *known = cache ? cache->find(address) : nullptr)
        return *known;

    const bool once = keep && cache == &forever_;
    const Entry entry{.reach = answer.reach,
                      .start = answer.start,
                      .size = answer.size.value_or(0),
                      .name = once ? strings_.copy(answer.name) : strings_.intern(answer.name),
                      .module = strings_.intern(answer.module),
                      .name_length = static_cast<uint32_t>(answer.name.size()),
                      .status = static_cast<uint8_t>(answer.status),
                      .flags = answer.symbol_flags()};
    if (keep && cache)
        cache->insert(entry, address);
    return entry;
}

void Resolver::locate_cold(Call &call, Symbols symbols) {
    if (symbols.empty())
        return;
    const std::lock_guard guard(mutex_);
    begin(call);
    const uint64_t named_in = call.current[index_of(Lifetime::modules)];
    renew(call, modules_, source_.generation(Lifetime::modules));
    // Otherwise the names would be those of one load, and the places those of the next.
    if (named_in != 0 && named_in != modules_.generation)
        find_or_ask(call, symbols);
    for (Symbol *symbol : symbols) {
        if (symbol->status != KSYMRES_STATUS_MODULE)
            continue;
        const uint64_t address = symbol->address - call.bias;
        const Located &located = find_module(symbol->module);
        const Region *region = symbol->flags & KSYMRES_SYMBOL_FREED
                                   ? nullptr
                                   : located.module.region_of(address, *symbol);
        place(*symbol, located.build_id, region ? region->kind : KSYMRES_REGION_NONE,
              region ? region->range.start : 0);
        // Init regions go with no change of generation.
        if (region && region->kind < KSYMRES_REGION_INIT_TEXT && !regions_.find(address))
            regions_.insert({.reach = region->range.contains(address)
                                          ? page_of(address).clipped_to(region->range)
                                          : page_of(address),
                             .start = region->range.start,
                             .name = located.build_id,
                             .module = symbol->module,
                             .region = static_cast<uint8_t>(region->kind)},
                            address);
    }
}

const Resolver::Located &Resolver::find_module(const char *name) {
    if (const auto known = std::ranges::find(located_, name, &Located::name);
        known != located_.end())
        return *known;
    std::vector<Module> found = source_.modules(name);
    Module module = found.empty() ? Module{} : std::move(found.front());
    const char *build_id = strings_.intern(module.build_id);
    return located_.emplace_back(Located{name, build_id, std::move(module)});
}

const ksymres_kernel &Resolver::kernel() {
    if (const ksymres_kernel *known = known_kernel_.load(std::memory_order_acquire))
        return *known;
    const std::lock_guard guard(mutex_);
    if (!known_kernel_) {
        const KernelIdentity identity = source_.identify();
        kernel_ = {strings_.intern(identity.release), strings_.intern(identity.build_id),
                   strings_.intern(identity.boot_id), identity.text_start};
        known_kernel_.store(&kernel_, std::memory_order_release);
    }
    return kernel_;
}

} // namespace ksr
