// SPDX-License-Identifier: MIT
#include "core/resolver.hpp"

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
void fill(Symbol &symbol, uint64_t address, const RangeCache::Entry &entry) {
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

} // namespace

void Resolver::resolve(std::span<const uint64_t> addresses, unsigned flags, Symbol *symbols) {
    const uint64_t bias = flags & KSYMRES_RESOLVE_BACKTRACE ? 1 : 0;
    Call call{bias};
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
            resolve_misses(call, {misses.data(), miss_count});
        if (flags & KSYMRES_RESOLVE_LOCATE)
            locate(call, {answers, chunk.size()});
    }
}

// Drops whatever may have gone stale before this call began.
void Resolver::enter(Call &call) {
    if (call.entered)
        return;
    const std::optional<uint64_t> generation = source_.synchronize();
    this_call_.clear();
    if (!generation || generation != generation_) {
        this_generation_.clear();
        located_.clear();
    }
    std::erase_if(located_, [](const Located &known) { return !known.module.complete; });
    generation_ = generation;
    call.entered = true;
}

const RangeCache::Entry *Resolver::find(uint64_t address) const {
    for (const RangeCache *cache : {&this_generation_, &this_call_, &forever_})
        if (const RangeCache::Entry *entry = cache->find(address))
            return entry;
    return nullptr;
}

void Resolver::resolve_misses(Call &call, std::span<Symbol *const> misses) {
    const std::lock_guard guard(mutex_);
    enter(call);
    std::array<Symbol *, round_size> round;
    size_t count = 0;
    for (Symbol *symbol : misses) {
        if (const RangeCache::Entry *entry = find(symbol->address - call.bias))
            fill_or_clear(*symbol, *entry);
        else
            round[count++] = symbol;
        if (count == round.size() || (count != 0 && symbol == misses.back()))
            ask(call, {round.data(), std::exchange(count, 0)});
    }
    if (!offered_core_ && forever_.size() >= symbols_before_table)
        core_.store(offered_core_.emplace(source_.core_table()).get(), std::memory_order_release);
}

void Resolver::ask(const Call &call, std::span<Symbol *const> symbols) {
    std::array<uint64_t, round_size> distinct;
    std::array<size_t, round_size> position;
    size_t count = 0;
    for (size_t i = 0; i < symbols.size(); ++i) {
        distinct[count] = symbols[i]->address - call.bias;
        position[i] = std::ranges::find(distinct, distinct[count]) - distinct.begin();
        count += position[i] == count;
    }

    std::array<Answer, round_size> answers;
    source_.resolve({distinct.data(), count}, {answers.data(), count});

    if (this_call_.size() > most_call_entries)
        this_call_.clear();
    for (size_t i = 0; i < symbols.size(); ++i) {
        const uint64_t address = distinct[position[i]];
        const RangeCache::Entry *known = find(address);
        fill_or_clear(*symbols[i], known ? *known : remember(answers[position[i]], address));
    }
}

RangeCache::Entry Resolver::remember(const Answer &answer, uint64_t address) {
    const bool found = answer.status != KSYMRES_STATUS_UNKNOWN;
    const bool keep = answer.reach.contains(address);
    const bool permanent = found && keep && answer.lifetime == Lifetime::forever;
    const RangeCache::Entry entry{
        .reach = answer.reach,
        .start = answer.start,
        .size = answer.size.value_or(0),
        .name = permanent ? strings_.copy(answer.name) : strings_.intern(answer.name),
        .module = strings_.intern(answer.module),
        .name_length = static_cast<uint32_t>(answer.name.size()),
        .status = static_cast<uint8_t>(answer.status),
        .flags = static_cast<uint16_t>(answer.size ? 0 : KSYMRES_SYMBOL_NO_SIZE)};
    if (permanent)
        forever_.insert(entry, address);
    else if (keep)
        (answer.lifetime == Lifetime::generation ? this_generation_ : this_call_)
            .insert(entry, address);
    return entry;
}

void Resolver::locate(Call &call, std::span<Symbol> symbols) {
    const std::lock_guard guard(mutex_);
    for (Symbol &symbol : symbols) {
        if (symbol.status == KSYMRES_STATUS_CORE) {
            const ksymres_kernel &core = identify();
            symbol.build_id = core.build_id;
            if (core.text_start != 0) {
                symbol.region = KSYMRES_REGION_TEXT;
                symbol.image_offset = symbol.address - core.text_start;
            }
        } else if (symbol.status == KSYMRES_STATUS_MODULE) {
            enter(call);
            const Located &located = find_module(symbol.module);
            symbol.build_id = located.build_id;
            if (const Region *region =
                    located.module.region_of(symbol.address - call.bias, symbol)) {
                symbol.region = region->kind;
                symbol.image_offset = symbol.address - region->range.start;
            }
        }
    }
}

const Resolver::Located &Resolver::find_module(const char *name) {
    // Module names are interned, so their pointers can be compared.
    if (const auto known = std::ranges::find(located_, name, &Located::name);
        known != located_.end())
        return *known;
    std::vector<Module> found = source_.modules(name);
    Module module = found.empty() ? Module{} : std::move(found.front());
    const char *build_id = strings_.intern(module.build_id);
    return located_.emplace_back(Located{name, build_id, std::move(module)});
}

const ksymres_kernel &Resolver::identify() {
    if (!kernel_) {
        const KernelIdentity identity = source_.identify();
        kernel_ = {strings_.intern(identity.release), strings_.intern(identity.build_id),
                   strings_.intern(identity.boot_id), identity.text_start};
    }
    return *kernel_;
}

const ksymres_kernel &Resolver::kernel() {
    const std::lock_guard guard(mutex_);
    return identify();
}

} // namespace ksr
