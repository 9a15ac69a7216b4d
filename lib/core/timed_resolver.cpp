// SPDX-License-Identifier: MIT
#include "core/timed_resolver.hpp"

#include "core/spans.hpp"

#include <algorithm>

namespace ksr {
namespace {

uint64_t bias_of(unsigned flags) {
    return flags & KSYMRES_RESOLVE_BACKTRACE ? 1 : 0;
}

} // namespace

void TimedResolver::apply(const Changes &changes) {
    const std::lock_guard guard(mutex_);
    if (!changes.unloads.empty())
        recent_.clear();
    timeline_->apply(changes);
    last_ = timeline_->last();
}

uint64_t TimedResolver::first() {
    const std::lock_guard guard(mutex_);
    return timeline_->first();
}

Symbol TimedResolver::describe(const Timeline::Found &found, uint64_t address, unsigned flags) {
    const uint64_t code = address - bias_of(flags);
    const Image *image = std::get_if<Image>(&found.load->code);
    const Answer answer = image ? image->find(code, found.range)
                                : answer_of(std::get<Span>(found.load->code), found.range);
    if (answer.status == KSYMRES_STATUS_UNKNOWN)
        return {.address = address};
    Symbol symbol{.address = address,
                  .offset = address - answer.start,
                  .size = answer.size.value_or(0),
                  .name = strings_.intern(answer.name),
                  .module = strings_.intern(answer.module),
                  .name_length = static_cast<uint32_t>(answer.name.size()),
                  .status = static_cast<uint8_t>(answer.status),
                  .flags = answer.symbol_flags()};
    if (image && flags & KSYMRES_RESOLVE_LOCATE) {
        symbol.build_id = strings_.intern(image->module.build_id);
        if (const Region *region = image->module.region_of(code, symbol)) {
            symbol.region = region->kind;
            symbol.image_offset = address - region->range.start;
        }
    }
    return symbol;
}

// False if the address may be the core's.
bool TimedResolver::find(uint64_t time, uint64_t address, unsigned flags, Symbol &symbol) {
    if (recent_.empty())
        recent_.resize(1 << recent_bits);
    Recent &recent = recent_[address * 0x9e3779b97f4a7c15 >> (64 - recent_bits)];
    if (recent.symbol.address != address || recent.flags != flags || time < recent.from ||
        time > std::min(recent.until, timeline_->last())) {
        const Timeline::Found found = timeline_->find(address - bias_of(flags), time);
        if (!found.load) {
            symbol = {.address = address};
            return found.was_ever_held;
        }
        recent = {describe(found, address, flags), found.load->from, found.load->until, flags};
    }
    symbol = recent.symbol;
    return true;
}

// The core's resolver is spared the addresses of loaded code, for which it would ask the kernel.
void TimedResolver::resolve_chunk(uint64_t time, std::span<const uint64_t> addresses,
                                  unsigned flags, Symbol *symbols) {
    std::array<uint64_t, chunk_size> for_core;
    std::array<uint8_t, chunk_size> position;
    size_t count = 0;
    std::array<Symbol, chunk_size> loaded;
    std::array<uint8_t, chunk_size> loaded_position;
    size_t loaded_count = 0;
    {
        const std::lock_guard guard(mutex_);
        const Range hull = timeline_->hull();
        for (size_t i = 0; i < addresses.size(); ++i) {
            if (hull.contains(addresses[i] - bias_of(flags)) &&
                find(time, addresses[i], flags, loaded[loaded_count])) {
                loaded_position[loaded_count++] = i;
            } else {
                for_core[count] = addresses[i];
                position[count++] = i;
            }
        }
    }
    core_.resolve({for_core.data(), count}, flags, symbols);
    while (count-- != 0) {
        if (symbols[count].status != KSYMRES_STATUS_CORE)
            symbols[position[count]] = {.address = for_core[count]};
        else if (position[count] != count)
            symbols[position[count]] = symbols[count];
    }
    for (size_t i = 0; i < loaded_count; ++i)
        symbols[loaded_position[i]] = loaded[i];
}

void TimedResolver::resolve(uint64_t time, std::span<const uint64_t> addresses, unsigned flags,
                            Symbol *symbols, uint8_t *misses) {
    for (size_t done = 0; done < addresses.size(); done += chunk_size)
        resolve_chunk(time, addresses.subspan(done, std::min(chunk_size, addresses.size() - done)),
                      flags, symbols + done);
    ksymres_miss miss = KSYMRES_MISS_NONE;
    for (size_t i = 0; misses && i < addresses.size(); ++i) {
        const bool is_named = symbols[i].status != KSYMRES_STATUS_UNKNOWN;
        if (!is_named && miss == KSYMRES_MISS_NONE) {
            const std::lock_guard guard(mutex_);
            miss = timeline_->miss_at(time);
        }
        misses[i] = is_named ? KSYMRES_MISS_NONE : miss;
    }
}

} // namespace ksr
