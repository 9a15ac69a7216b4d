// SPDX-License-Identifier: MIT
#include "core/symbol_table.hpp"

#include "base/error.hpp"
#include "base/little_endian.hpp"
#include "core/pick_names.hpp"

#include <algorithm>
#include <numeric>

namespace ksr {
namespace {

// Four 32-bit fields.
enum HeaderField : size_t { count_at = 0, absolute_count_at = 4, names_size_at = 8, flags_at = 12 };
constexpr size_t header_size = 16;
constexpr uint32_t name_order_flag = 1;

// Per-CPU offsets have type A in kallsyms, but in System.map only their distance gives them away.
bool is_absolute(const Row &row, uint64_t highest) {
    return row.type == 'A' || row.type == 'a' || (row.address < 1ULL << 32 && highest >> 48 != 0);
}

std::vector<uint32_t> indexes_up_to(size_t count) {
    std::vector<uint32_t> indexes(count);
    std::iota(indexes.begin(), indexes.end(), 0);
    return indexes;
}

} // namespace

SymbolTable SymbolTable::build(std::span<const Row> rows, uint64_t base) {
    size_t names_size = 0;
    for (const Row &row : rows)
        names_size += row.name.size() + 2;
    if (names_size > UINT32_MAX)
        throw Error(EFBIG, "a symbol table has more than 4 GiB of names");

    std::string bytes;
    bytes.reserve(header_size + 12 * rows.size() + names_size);
    prefer_huge_pages(bytes.data(), bytes.capacity());
    bytes.resize(header_size + 12 * rows.size() + names_size);
    char *values = bytes.data() + header_size;
    char *positions = values + 8 * rows.size();
    char *names = positions + 4 * rows.size();

    std::vector<uint32_t> position_of(rows.size());
    for (size_t i = 0, position = 0; i < rows.size(); ++i) {
        position_of[i] = position;
        names[position] = rows[i].type;
        position += rows[i].name.copy(names + position + 1, rows[i].name.size()) + 2;
    }

    std::vector<uint32_t> order = indexes_up_to(rows.size());
    if (!std::ranges::is_sorted(rows, {}, &Row::address))
        std::ranges::stable_sort(order, {}, [&](uint32_t i) { return rows[i].address; });
    size_t absolute = 0;
    while (absolute < rows.size() && is_absolute(rows[order[absolute]], rows[order.back()].address))
        ++absolute;
    for (size_t i = 0; i < rows.size(); ++i) {
        store_le<uint64_t>(values + 8 * i, rows[order[i]].address - (i < absolute ? 0 : base));
        store_le<uint32_t>(positions + 4 * i, position_of[order[i]]);
    }

    store_le<uint32_t>(&bytes[count_at], rows.size());
    store_le<uint32_t>(&bytes[absolute_count_at], absolute);
    store_le<uint32_t>(&bytes[names_size_at], names_size);
    return adopt(Bytes::from(std::move(bytes)), base);
}

SymbolTable SymbolTable::adopt(Bytes bytes, uint64_t base) {
    SymbolTable table;
    const std::string_view view = bytes.view;
    if (view.empty())
        return table;
    if (view.size() < header_size)
        throw Error(EBADMSG, "a symbol table is cut short");
    const auto field = [&](size_t at) { return load_le<uint32_t>(view.data() + at); };
    const bool ordered = field(flags_at) & name_order_flag;
    const uint64_t arrays_size = uint64_t{field(count_at)} * (ordered ? 16 : 12);
    table.count_ = field(count_at);
    table.absolute_count_ = field(absolute_count_at);
    table.names_size_ = field(names_size_at);
    if (view.size() != header_size + arrays_size + table.names_size_ ||
        table.absolute_count_ > table.count_ ||
        (table.count_ != 0 && (table.names_size_ < 2 || view.back() != '\0')))
        throw Error(EBADMSG, "the sizes in a symbol table do not add up");

    table.values_ = view.data() + header_size;
    table.name_positions_ = table.values_ + 8 * table.count_;
    table.name_order_ = ordered ? table.name_positions_ + 4 * table.count_ : nullptr;
    table.names_ = table.values_ + arrays_size;
    table.base_ = base;
    table.bytes_ = std::move(bytes);
    return table;
}

SymbolTable SymbolTable::with_name_order() const {
    if (name_order_ || count_ == 0)
        return *this;
    std::vector<uint32_t> order = indexes_up_to(count_);
    std::ranges::stable_sort(
        order, [&](uint32_t a, uint32_t b) { return std::strcmp(name(a), name(b)) < 0; });

    std::string bytes(bytes_.view);
    const size_t at = names_ - bytes_.view.data();
    bytes.insert(at, 4 * count_, '\0');
    for (size_t rank = 0; rank < count_; ++rank)
        store_le(&bytes[at + 4 * rank], order[rank]);
    store_le(&bytes[flags_at], name_order_flag);
    return adopt(Bytes::from(std::move(bytes)), base_);
}

uint64_t SymbolTable::address(size_t index) const {
    return load_le<uint64_t>(values_ + 8 * index) + (index < absolute_count_ ? 0 : base_);
}

size_t SymbolTable::name_position(size_t index) const {
    return std::min<size_t>(load_le<uint32_t>(name_positions_ + 4 * index), names_size_ - 2);
}

size_t SymbolTable::nth_by_name(size_t rank) const {
    return std::min<size_t>(load_le<uint32_t>(name_order_ + 4 * rank), count_ - 1);
}

size_t SymbolTable::first_above(uint64_t wanted) const {
    if (count_ == 0)
        return 0;
    // This form compiles to conditional moves.
    size_t low = 0;
    for (size_t length = count_; length > 1; length -= length / 2)
        low += address(low + length / 2) <= wanted ? length / 2 : 0;
    return low + (address(low) <= wanted ? 1 : 0);
}

std::vector<uint32_t> SymbolTable::starting_with(std::string_view prefix) const {
    const auto compare = [&](size_t index) {
        return prefix.empty() ? 0 : std::strncmp(name(index), prefix.data(), prefix.size());
    };
    std::vector<uint32_t> found;
    if (name_order_ && !prefix.empty()) {
        size_t low = 0;
        for (size_t high = count_; low < high;) {
            const size_t middle = std::midpoint(low, high);
            if (compare(nth_by_name(middle)) < 0)
                low = middle + 1;
            else
                high = middle;
        }
        for (; low < count_ && compare(nth_by_name(low)) == 0; ++low)
            found.push_back(nth_by_name(low));
    } else {
        // Half of all names start with two underscores, so one letter would not rule out many.
        const auto may_match = [&](const char *text) {
            return prefix.size() < 2 || (text[0] == prefix[0] && text[1] == prefix[1]);
        };
        for (size_t index = 0; index < count_; ++index)
            if (may_match(name(index)) && compare(index) == 0)
                found.push_back(index);
    }
    const auto given_order = [&](uint32_t index) { return name_position(index); };
    if (!std::ranges::is_sorted(found, {}, given_order))
        std::ranges::sort(found, {}, given_order);
    return found;
}

std::optional<SymbolTable> pick_names(PagedBytes &table, uint64_t base, std::string_view prefix) {
    constexpr size_t most_picked = 64;
    const auto number_at = [&]<class Number>(uint64_t at, Number) {
        const std::string_view bytes = table.view(at, sizeof(Number));
        if (bytes.size() != sizeof(Number))
            throw Error(EBADMSG, "a symbol table is cut short");
        return load_le<Number>(bytes.data());
    };
    const auto field = [&](uint64_t at) -> uint64_t { return number_at(at, uint32_t{}); };
    if (!(field(flags_at) & name_order_flag))
        return std::nullopt;
    const uint64_t count = field(count_at);
    const auto index_of = [&](uint64_t rank) { return field(header_size + 12 * count + 4 * rank); };
    const auto place_of = [&](uint64_t index) {
        return header_size + 16 * count + field(header_size + 8 * count + 4 * index);
    };
    const auto name_of = [&](uint64_t rank) { return table.text(place_of(index_of(rank)) + 1); };

    uint64_t rank = 0;
    for (uint64_t high = count; rank < high;) {
        if (const uint64_t middle = std::midpoint(rank, high); name_of(middle) < prefix)
            rank = middle + 1;
        else
            high = middle;
    }
    std::vector<Row> rows;
    for (; rank < count && name_of(rank).starts_with(prefix); ++rank) {
        if (rows.size() == most_picked)
            return std::nullopt;
        const uint64_t index = index_of(rank);
        const uint64_t slide = index < field(absolute_count_at) ? 0 : base;
        rows.push_back({number_at(header_size + 8 * index, uint64_t{}) + slide, name_of(rank),
                        table.view(place_of(index), 1).front()});
    }
    // The names lie in the order in which the rows were given.
    std::ranges::sort(rows, std::less(), [](const Row &row) { return row.name.data(); });
    return SymbolTable::build(rows, 0);
}

} // namespace ksr
