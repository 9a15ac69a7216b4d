// SPDX-License-Identifier: MIT
#include "kernel/packed_kallsyms.hpp"

#include "base/binary_cursor.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <array>

namespace ksr {
namespace {

constexpr size_t token_count = 256;
constexpr size_t token_table_limit = size_t{128} << 10;
constexpr size_t text_limit = size_t{256} << 20;
// Nearly every token fits in this, and a copy of a fixed size takes one instruction.
constexpr size_t short_token = 16;

class Tokens {
public:
    explicit Tokens(const PackedKallsyms &packed) {
        BinaryCursor index(packed.token_index, "kallsyms_token_index", packed.target.byte_order);
        for (size_t i = 0; i < token_count; ++i) {
            if (packed.token_index.empty()) {
                padded_[i][0] = static_cast<char>(i);
                whole_[i] = {padded_[i].data(), 1};
                continue;
            }
            const size_t start = index.number<uint16_t>();
            const size_t end = packed.token_table.find('\0', start);
            if (end == std::string_view::npos)
                refuse_packed_kallsyms("its tokens are cut short");
            whole_[i] = packed.token_table.substr(start, end - start);
            if (std::ranges::any_of(whole_[i], [](uint8_t c) { return c <= ' '; }))
                refuse_packed_kallsyms("a token is not text");
            whole_[i].copy(padded_[i].data(), short_token);
        }
    }

    size_t expanded_size(std::string_view tokens) const {
        size_t size = 0;
        for (const uint8_t token : tokens)
            size += whole_[token].size();
        return size;
    }

    // The first character of a symbol's text is its type.
    bool name_starts_with(std::string_view tokens, std::string_view prefix) const {
        size_t skipped = 1;
        for (const uint8_t token : tokens) {
            for (const char letter : whole_[token]) {
                if (std::exchange(skipped, 0) != 0)
                    continue;
                if (letter != prefix.front())
                    return false;
                prefix.remove_prefix(1);
                if (prefix.empty())
                    return true;
            }
        }
        return false;
    }

    // It may write short_token bytes past the end that it returns.
    char *expand(std::string_view tokens, char *out) const {
        for (const uint8_t token : tokens) {
            const size_t size = whole_[token].size();
            if (size <= short_token) [[likely]]
                std::memcpy(out, padded_[token].data(), short_token);
            else
                std::memcpy(out, whole_[token].data(), size);
            out += size;
        }
        return out;
    }

private:
    std::array<std::string_view, token_count> whole_;
    std::array<std::array<char, short_token>, token_count> padded_{};
};

void unpack_names(const PackedKallsyms &packed, UnpackedKallsyms &table) {
    const Tokens tokens(packed);
    size_t size = short_token + packed.count;
    std::string_view names = packed.names;
    for (size_t i = 0; i < packed.count; ++i) {
        const size_t expanded = tokens.expanded_size(take_packed_name(names));
        if (expanded == 0)
            refuse_packed_kallsyms("its names are cut short");
        size += expanded;
    }
    if (size > text_limit)
        refuse_packed_kallsyms("its names are too long");
    table.text = std::make_unique_for_overwrite<char[]>(size);
    prefer_huge_pages(table.text.get(), size);

    names = packed.names;
    char *out = table.text.get();
    for (Row &row : table.rows) {
        char *const end = tokens.expand(take_packed_name(names), out);
        *end = '\0';
        row.type = *out;
        row.name = {out + 1, end};
        out = end + 1;
    }
}

// Gives each address to `take`. False unless they come out sorted and differ, which is what tells
// the encodings apart.
template <class Take>
bool unpack_addresses(const PackedKallsyms &packed, Take take) {
    const Target &target = packed.target;
    const auto fill = [&](auto address_at) {
        const uint64_t mask = target.word_size == 4 ? UINT32_MAX : UINT64_MAX;
        uint64_t previous = 0;
        for (size_t i = 0; i < packed.count; ++i) {
            const uint64_t address = address_at(i) & mask;
            if (address < std::exchange(previous, address))
                return false;
            take(i, address);
        }
        return packed.count == 1 || previous != (address_at(0) & mask);
    };
    if (packed.offsets.empty())
        return fill(
            [&](size_t i) { return load_word(&packed.addresses[i * target.word_size], target); });

    const auto plain = [&](size_t i) -> uint64_t {
        return load_in_order<uint32_t>(&packed.offsets[4 * i], target.byte_order);
    };
    const auto with_sign = [&](size_t i) -> int64_t { return static_cast<int32_t>(plain(i)); };
    if (packed.relative_base) {
        const uint64_t base = *packed.relative_base;
        // With KALLSYMS_ABSOLUTE_PERCPU, addresses count down from -1, after the per-CPU offsets.
        const auto absolute_per_cpu = [&](size_t i) {
            return with_sign(i) >= 0 ? plain(i) : base - 1 - with_sign(i);
        };
        return (with_sign(packed.count - 1) < 0 && target.word_size == 8)
                   ? fill(absolute_per_cpu)
                   : fill([&](size_t i) { return base + plain(i); });
    }
    // A 32-bit kernel that cannot move holds the addresses themselves. Text precedes the table.
    if (target.word_size == 4 && plain(0) <= packed.offsets_address && fill(plain))
        return true;
    return fill([&](size_t i) { return packed.offsets_address + 4 * i + with_sign(i); });
}

UnpackedKallsyms unpack_matches(const PackedKallsyms &packed, std::string_view prefix) {
    const Tokens tokens(packed);
    std::vector<size_t> indexes;
    std::string chosen;
    std::string_view names = packed.names;
    for (size_t i = 0; i < packed.count; ++i) {
        const char *start = names.data();
        if (tokens.name_starts_with(take_packed_name(names), prefix)) {
            indexes.push_back(i);
            chosen.append(start, names.data());
        }
    }
    UnpackedKallsyms table;
    table.rows.resize(indexes.size());
    size_t next = 0;
    const auto take = [&](size_t i, uint64_t address) {
        next = i == 0 ? 0 : next; // each encoding that is tried starts over
        if (next < indexes.size() && indexes[next] == i)
            table.rows[next++].address = address;
    };
    if (!unpack_addresses(packed, take))
        refuse_packed_kallsyms("its addresses are out of order");
    PackedKallsyms part = packed;
    part.count = indexes.size();
    part.names = chosen;
    unpack_names(part, table);
    return table;
}

size_t room_for_addresses(const PackedKallsyms &packed) {
    return packed.offsets.empty() ? packed.addresses.size() / packed.target.word_size
                                  : packed.offsets.size() / 4;
}

} // namespace

void refuse_packed_kallsyms(const char *problem) {
    throw Error(EBADMSG, std::string("the kernel's table of symbols is damaged: ") + problem);
}

bool has_sorted_addresses(const PackedKallsyms &packed) {
    return packed.count != 0 && room_for_addresses(packed) >= packed.count &&
           unpack_addresses(packed, [](size_t, uint64_t) {});
}

uint64_t UnpackedKallsyms::address_of(std::string_view name) const {
    const auto found = std::ranges::find(rows, name, &Row::name);
    return found != rows.end() ? found->address : 0;
}

UnpackedKallsyms unpack_kallsyms(const PackedKallsyms &packed, std::string_view prefix) {
    if (packed.count == 0 || packed.count > packed_symbol_limit)
        refuse_packed_kallsyms("its count is out of range");
    if (room_for_addresses(packed) < packed.count)
        refuse_packed_kallsyms("its addresses are cut short");
    if (!prefix.empty())
        return unpack_matches(packed, prefix);

    UnpackedKallsyms table;
    table.rows.reserve(packed.count);
    prefer_huge_pages(table.rows.data(), packed.count * sizeof(Row));
    table.rows.resize(packed.count);
    if (!unpack_addresses(packed,
                          [&](size_t i, uint64_t address) { table.rows[i].address = address; }))
        refuse_packed_kallsyms("its addresses are out of order");
    unpack_names(packed, table);
    // /proc/kallsyms passes over these too.
    std::erase_if(table.rows, [](const Row &row) { return row.name.empty(); });
    return table;
}

UnpackedKallsyms read_kallsyms(KernelMemory &memory, const VmcoreInfo &info, const Target &target,
                               std::string_view prefix) {
    const auto place_of = [&](const char *name) {
        const std::optional<uint64_t> address = info.symbol(name);
        if (!address)
            throw Error(ENOENT, std::string("the kernel's VMCOREINFO does not locate ") + name);
        return *address;
    };
    const auto read = [&](const char *name, uint64_t size, size_t limit = text_limit) {
        if (size > limit)
            refuse_packed_kallsyms("its arrays are out of place");
        std::optional<std::string> bytes = memory.read_bytes(place_of(name), size);
        if (!bytes)
            throw Error(EFAULT, std::string("cannot read the kernel's ") + name);
        return std::move(*bytes);
    };

    PackedKallsyms packed{.target = target};
    packed.count = load_in_order<uint32_t>(read("kallsyms_num_syms", 4).data(), target.byte_order);
    if (packed.count > packed_symbol_limit)
        refuse_packed_kallsyms("its count is out of range");
    // However the other arrays have moved, these three have kept their order.
    const uint64_t tokens_at = place_of("kallsyms_token_table");
    const std::string names = read("kallsyms_names", tokens_at - place_of("kallsyms_names"));
    const std::string token_table = read(
        "kallsyms_token_table", place_of("kallsyms_token_index") - tokens_at, token_table_limit);
    const std::string token_index = read("kallsyms_token_index", 2 * token_count);
    packed.names = names;
    packed.token_table = token_table;
    packed.token_index = token_index;

    const bool whole = info.symbol("kallsyms_addresses").has_value();
    const char *const array = whole ? "kallsyms_addresses" : "kallsyms_offsets";
    const std::string values = read(array, uint64_t{packed.count} * (whole ? target.word_size : 4));
    (whole ? packed.addresses : packed.offsets) = values;
    packed.offsets_address = place_of(array);
    if (info.symbol("kallsyms_relative_base"))
        packed.relative_base =
            load_word(read("kallsyms_relative_base", target.word_size).data(), target);
    return unpack_kallsyms(packed, prefix);
}

} // namespace ksr
