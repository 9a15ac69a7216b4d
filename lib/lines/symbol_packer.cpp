// SPDX-License-Identifier: MIT
#include "lines/symbol_packer.hpp"

#include <algorithm>
#include <numeric>

namespace ksr {
namespace {

// Keeps the order of those with equal keys. No key is above the highest.
void radix_sort(std::vector<uint32_t> &order, std::span<const uint32_t> keys, uint64_t highest) {
    constexpr unsigned digit_bits = 14;
    constexpr uint32_t digit_mask = (1U << digit_bits) - 1;
    std::vector<uint32_t> other = ready_array<uint32_t>(order.size());
    for (unsigned low = 0; low < 32 && highest >> low != 0; low += digit_bits) {
        std::vector<uint32_t> starts(digit_mask + 1);
        for (const uint32_t key : keys)
            ++starts[key >> low & digit_mask];
        std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
        for (const uint32_t index : order)
            other[starts[keys[index] >> low & digit_mask]++] = index;
        order.swap(other);
    }
}

// Quick if only a few are out of place.
template <class Less>
void finish_sort(std::vector<uint32_t> &order, Less less) {
    constexpr size_t most_strays = 128;
    size_t strays = 0;
    const auto first = order.begin(), last = order.end();
    for (auto at = std::is_sorted_until(first, last, less); at != last;) {
        if (++strays > most_strays)
            return std::sort(first, last, less);
        const auto end = std::is_sorted_until(at, last, less);
        std::inplace_merge(std::upper_bound(first, at, *at, less), at, end, less);
        at = std::is_sorted_until(end - 1, last, less);
    }
}

} // namespace

SymbolPacker::SymbolPacker(size_t symbol_count, size_t name_bytes) {
    reserve_ready(symbols_, symbol_count);
    // Names that share their ends in the file do not here.
    reserve_ready(strings_, name_bytes + name_bytes / 4);
}

uint32_t SymbolPacker::add_section(std::string_view name, SymbolMap::Section section) {
    section.name = append_string(strings_, name);
    sections_.push_back(section);
    return sections_.size() - 1;
}

void SymbolPacker::add_symbol(std::string_view name, uint64_t address, uint32_t size,
                              uint32_t section, bool is_function) {
    if (symbols_.size() == NameHash::index_mask)
        throw Error(EFBIG, "a debug file has more than 16 million symbols");
    symbols_.push_back(
        {address, append_string(strings_, name), section, is_function, size, NameHash(name)});
}

// Comparing alone would take longer than a short trace takes to decode. So the symbols are first
// ordered by their place in the sections laid end to end.
std::vector<uint32_t> SymbolPacker::order_by_address() const {
    std::vector<uint32_t> by_address(sections_.size()), shifts(sections_.size());
    std::iota(by_address.begin(), by_address.end(), 0);
    std::ranges::stable_sort(by_address, {}, [&](uint32_t i) { return sections_[i].address; });
    uint64_t place = 0;
    for (const uint32_t i : by_address) {
        shifts[i] = place - sections_[i].address;
        place += sections_[i].size + 1;
    }

    std::vector<uint32_t> order = ready_array<uint32_t>(symbols_.size());
    std::iota(order.begin(), order.end(), 0);
    if (constexpr size_t few = 4096; order.size() > few) {
        std::vector<uint32_t> keys = ready_array<uint32_t>(symbols_.size());
        std::ranges::transform(symbols_, keys.begin(), [&](const Added &symbol) {
            return 2 * (symbol.address + shifts[symbol.section]) + !symbol.is_function;
        });
        radix_sort(order, keys, 2 * place);
    }
    // Linker scripts put a few symbols outside their sections.
    finish_sort(order, [&](uint32_t a, uint32_t b) {
        const Added &left = symbols_[a], &right = symbols_[b];
        return left.address != right.address
                   ? left.address < right.address
                   : std::pair(!left.is_function, a) < std::pair(!right.is_function, b);
    });
    return order;
}

std::string SymbolPacker::pack(std::span<const uint64_t> text_start,
                               std::string_view release) const {
    using Symbol = SymbolMap::Symbol;
    constexpr size_t names_per_bucket = 16;
    const size_t count = symbols_.size(), bucket_count = count / names_per_bucket + 1;
    const std::vector<uint32_t> order = order_by_address();
    std::vector<uint32_t> starts(bucket_count + 1);
    for (const Added &symbol : symbols_)
        ++starts[symbol.hash.bucket(bucket_count)];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());

    std::string bytes;
    reserve_ready(bytes, strings_.size() + count * (sizeof(Symbol) + 5) +
                             sections_.size() * sizeof(SymbolMap::Section) + 256);
    append_flat(bytes, sections_);
    append_flat(bytes, text_start);
    append_flat(bytes, release);
    const size_t entries_at = append_blank_flat(bytes, count * sizeof(uint32_t));
    const size_t symbols_at = append_blank_flat(bytes, count * sizeof(Symbol));

    uint64_t next = UINT64_MAX, previous = UINT64_MAX;
    for (size_t i = count; i-- > 0;) {
        const Added &added = symbols_[order[i]];
        if (added.address != previous)
            next = std::exchange(previous, added.address);
        const SymbolMap::Section &section = sections_[added.section];
        const uint64_t end = std::min(next, section.address + section.size);
        const Symbol symbol{added.address, added.name, added.section, added.size,
                            static_cast<uint32_t>(end > added.address ? end - added.address : 0)};
        std::memcpy(&bytes[symbols_at + i * sizeof symbol], &symbol, sizeof symbol);
        const uint32_t entry = added.hash.tag() | i;
        std::memcpy(&bytes[entries_at + --starts[added.hash.bucket(bucket_count)] * sizeof entry],
                    &entry, sizeof entry);
    }
    append_flat(bytes, starts);
    append_flat(bytes, strings_);
    return bytes;
}

} // namespace ksr
