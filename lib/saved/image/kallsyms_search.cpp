// SPDX-License-Identifier: MIT
//
// scripts/kallsyms.c has always written the count, the names, the markers, the tokens and their
// index in that order, with zeros between them for alignment. Linux 6.2 and 6.3 put another array
// after the markers. The addresses come before the count until Linux 6.3, and then after the index.
#include "saved/image/kallsyms_search.hpp"

#include "base/byte_order.hpp"
#include "base/error.hpp"
#include "saved/image/link_address.hpp"

#include <algorithm>

namespace ksr {
namespace {

using namespace std::string_view_literals;

// A character that occurs in any name is its own token, and every kernel's names have all digits.
constexpr std::string_view digit_tokens = "0\0001\0002\0003\0004\0005\0006\0007\0008\0009\0"sv;
constexpr size_t token_count = 256;
constexpr size_t longest_token_table = 16 << 10;
constexpr size_t names_per_marker = 256;
// Before Linux 4.20, arm and arm64 aligned each array to this.
constexpr size_t widest_alignment = 256;
// These bound the work on a file that is made of near misses.
constexpr size_t longest_names = 64 << 20;
constexpr int most_attempts = 8;
constexpr int most_counts = 100'000;
constexpr int most_digit_runs = 256;

struct Tokens {
    size_t table;
    size_t index;
    std::endian order;
};

struct Names {
    size_t count_at;
    uint32_t count;
    size_t start;
};

size_t skip_padding(std::string_view bytes, size_t at) {
    const size_t found = bytes.substr(0, at + widest_alignment + 8).find_first_not_of('\0', at);
    return std::min(found, bytes.size());
}

// The index follows the tokens, and must give the start of each.
std::optional<Tokens> tokens_around(std::string_view bytes, size_t zero_at) {
    bytes = bytes.substr(0, zero_at + longest_token_table);
    size_t end = zero_at;
    for (size_t token = '0'; token < token_count; ++token)
        if ((end = bytes.find('\0', end)) == std::string_view::npos || ++end == bytes.size())
            return std::nullopt;

    for (const std::endian order : {std::endian::little, std::endian::big}) {
        // The first entry is zero, and the second is small.
        const size_t index = skip_padding(bytes, end) - (order == std::endian::little ? 2 : 3);
        if (index < end || index + 2 * token_count > bytes.size())
            continue;
        const auto entry = [&](size_t i) {
            return load_in_order<uint16_t>(&bytes[index + 2 * i], order);
        };
        if (entry('0') > zero_at)
            continue;
        const size_t table = zero_at - entry('0');
        size_t token = 0;
        for (size_t at = table; token < token_count && at == table + entry(token); ++token)
            at = bytes.find('\0', at) + 1;
        if (token == token_count)
            return Tokens{table, index, order};
    }
    return std::nullopt;
}

// Visits each table of tokens until the visitor returns true.
template <class Visit>
void for_each_token_table(std::string_view bytes, Visit visit) {
    size_t at = 0;
    for (int run = 0; run < most_digit_runs && at < bytes.size(); ++run, ++at) {
        const void *found =
            memmem(bytes.data() + at, bytes.size() - at, digit_tokens.data(), digit_tokens.size());
        if (!found)
            return;
        at = static_cast<const char *>(found) - bytes.data();
        if (const std::optional<Tokens> tokens = tokens_around(bytes, at); tokens && visit(*tokens))
            return;
    }
}

// A marker is the offset of every 256th name. They were longs before Linux 4.20.
class Markers {
public:
    Markers(std::string_view bytes, size_t at, size_t width, std::endian order)
        : bytes_(bytes), at_(at), width_(width), order_(order) {}

    bool look_right() const {
        const auto is_step = [&](size_t i) {
            const uint64_t step = (*this)[i] - (*this)[i - 1];
            return step >= 2 * names_per_marker && step <= 1024 * names_per_marker;
        };
        return holds(3) && (*this)[0] == 0 && is_step(1) && is_step(2);
    }

    // Whether the names, from those of that marker on, agree with the markers and end before them.
    bool describe(const Names &names, size_t first_marker) const {
        if (!holds((names.count - 1) / names_per_marker + 1) || names.start >= at_ ||
            (*this)[first_marker] >= at_ - names.start)
            return false;
        const std::string_view all = bytes_.substr(names.start, at_ - names.start);
        std::string_view rest = all.substr((*this)[first_marker]);
        for (size_t i = first_marker * names_per_marker; i < names.count; ++i)
            if ((i % names_per_marker == 0 &&
                 (*this)[i / names_per_marker] != all.size() - rest.size()) ||
                take_packed_name(rest).empty())
                return false;
        return rest.size() < widest_alignment && rest.find_first_not_of('\0') == rest.npos;
    }

private:
    bool holds(size_t count) const { return at_ + count * width_ <= bytes_.size(); }
    uint64_t operator[](size_t i) const {
        const char *marker = &bytes_[at_ + i * width_];
        return width_ == 4 ? load_in_order<uint32_t>(marker, order_)
                           : load_in_order<uint64_t>(marker, order_);
    }

    std::string_view bytes_;
    size_t at_;
    size_t width_;
    std::endian order_;
};

// Goes back from the tokens to the markers, and from those to the count that fits them.
std::optional<Names> find_names(std::string_view bytes, const Tokens &tokens, int &attempts) {
    bytes = bytes.substr(0, tokens.table);
    const size_t floor = bytes.size() - std::min(bytes.size(), longest_names) + 4;
    const auto number_at = [&](size_t at) {
        return load_in_order<uint32_t>(&bytes[at], tokens.order);
    };
    const auto find_count = [&](const Markers &markers, size_t at) -> std::optional<Names> {
        int counts = 0;
        for (const size_t end = at;
             at >= floor && attempts < most_attempts && counts < most_counts;) {
            const uint32_t count = number_at(at -= 4);
            if (count <= 2 * names_per_marker ||
                count > std::min<size_t>(packed_symbol_limit, (end - at) / 2))
                continue;
            ++counts;
            const Names names{at, count, skip_padding(bytes, at + 4)};
            if (!markers.describe(names, (count - 1) / names_per_marker))
                continue;
            if (markers.describe(names, 0))
                return names;
            ++attempts;
        }
        ++attempts;
        return std::nullopt;
    };

    for (size_t at = bytes.size(); at >= floor && attempts < most_attempts;) {
        if (number_at(at -= 4) != 0)
            continue;
        for (const size_t width : {4, 8})
            if (const Markers markers(bytes, at, width, tokens.order); markers.look_right())
                if (const std::optional<Names> names = find_count(markers, at))
                    return names;
    }
    return std::nullopt;
}

// Tries each place and encoding of the addresses. Only the right one gives them all in order.
class AddressSearch {
public:
    AddressSearch(const SearchArea &area, const Tokens &tokens, const Names &names)
        : area_(area), tokens_(tokens), names_(names) {}

    std::optional<FoundKallsyms> run() {
        const bool knows_size = area_.target.architecture != Architecture::unknown;
        target_ = area_.target;
        target_.byte_order = tokens_.order;
        for (const uint8_t word_size : {8, 4}) {
            target_.word_size = word_size;
            if (knows_size && word_size != area_.target.word_size)
                continue;
            for (const auto attempt :
                 {&AddressSearch::try_with_base, &AddressSearch::try_without_base})
                for (const size_t alignment : {size_t{word_size}, size_t{4}, widest_alignment})
                    if (alignment_ = alignment;
                        std::optional<FoundKallsyms> found = (this->*attempt)())
                        return found;
        }
        return std::nullopt;
    }

private:
    // The tokens are aligned, wherever the area starts. A place below zero wraps, and so is
    // outside.
    size_t aligned_down(size_t at) const { return at - (at - tokens_.table) % alignment_; }
    size_t aligned_up(size_t at) const { return aligned_down(at + alignment_ - 1); }
    size_t after_index() const { return aligned_up(tokens_.index + 2 * token_count); }
    size_t offsets_size() const { return 4 * size_t{names_.count}; }

    std::string_view piece(size_t at, size_t size) const {
        const std::string_view bytes = area_.bytes;
        return at <= bytes.size() && size <= bytes.size() - at ? bytes.substr(at, size) : "";
    }

    PackedKallsyms without_addresses() const {
        return {.target = target_,
                .count = names_.count,
                .names = area_.bytes.substr(names_.start),
                .token_table = area_.bytes.substr(tokens_.table),
                .token_index = area_.bytes.substr(tokens_.index)};
    }

    // This is what tells the word size where no header does.
    bool is_plausible(uint64_t address) const {
        if (area_.target.architecture != Architecture::unknown)
            return address != 0 && (target_.word_size == 4 || target_.may_be_kernel(address));
        return target_.word_size == 8 ? address >> 48 == 0xffff : address != 0;
    }

    FoundKallsyms unpack(const PackedKallsyms &packed) const {
        return {unpack_kallsyms(packed), target_, tokens_.table, area_.address};
    }

    std::optional<FoundKallsyms> try_with_base() {
        const size_t early_base = aligned_down(names_.count_at - target_.word_size);
        for (const auto &[offsets_at, base_at] :
             {std::pair(aligned_down(early_base - offsets_size()), early_base),
              std::pair(after_index(), aligned_up(after_index() + offsets_size()))}) {
            PackedKallsyms packed = without_addresses();
            packed.offsets = piece(offsets_at, offsets_size());
            const std::string_view base = piece(base_at, target_.word_size);
            // The first symbol is the base, or the first per-CPU variable.
            if (base.empty() || !(packed.offsets.starts_with("\0\0\0\0"sv) ||
                                  packed.offsets.starts_with("\xff\xff\xff\xff")))
                continue;
            packed.relative_base = load_word(base.data(), target_);
            if (packed.relative_base == 0 && target_.word_size == 8 && has_sorted_addresses(packed))
                packed.relative_base =
                    find_relocated_base(area_.file, target_, area_.address, base_at);
            if (packed.relative_base && is_plausible(*packed.relative_base) &&
                has_sorted_addresses(packed))
                return unpack(packed);
        }
        return std::nullopt;
    }

    std::optional<FoundKallsyms> try_without_base() {
        const size_t size = size_t{names_.count} * target_.word_size;
        PackedKallsyms packed = without_addresses();
        for (const size_t at : {aligned_down(names_.count_at - size), after_index()}) {
            packed.addresses = piece(at, size);
            // Offsets from their own place are sorted too, as numbers near the top.
            const auto is_address = [&](size_t i) {
                const uint64_t value = load_word(&packed.addresses[i * target_.word_size], target_);
                return is_plausible(value) && (target_.word_size == 8 || value >> 28 != 0xf);
            };
            if (!packed.addresses.empty() && is_address(names_.count / 2) &&
                has_sorted_addresses(packed))
                return unpack(packed);
        }

        // Since Linux 7.0 each is an offset from its own place, and text precedes the table.
        const uint64_t stand_in = target_.word_size == 8 ? 1ULL << 62 : 1ULL << 31;
        packed.addresses = {};
        packed.offsets = piece(after_index(), offsets_size());
        packed.offsets_address = area_.address.value_or(stand_in) + after_index();
        if (packed.offsets.empty() ||
            static_cast<int32_t>(load_in_order<uint32_t>(packed.offsets.data(), tokens_.order)) >=
                0 ||
            !has_sorted_addresses(packed))
            return std::nullopt;
        FoundKallsyms found = unpack(packed);
        if (!area_.address) {
            for (Row &row : found.table.rows)
                row.address -= stand_in;
            found.area_address = find_link_address(area_.bytes, target_, found.table.rows);
            if (!found.area_address)
                return std::nullopt;
            for (Row &row : found.table.rows)
                row.address += *found.area_address;
        }
        return found;
    }

    const SearchArea &area_;
    Tokens tokens_;
    Names names_;
    Target target_;
    size_t alignment_ = 0;
};

} // namespace

bool has_packed_kallsyms(std::string_view bytes) {
    bool found = false;
    for_each_token_table(bytes, [&](const Tokens &) { return found = true; });
    return found;
}

std::optional<FoundKallsyms> find_kallsyms(const SearchArea &area) {
    std::optional<FoundKallsyms> found;
    const char *problem = nullptr;
    int attempts = 0;
    for_each_token_table(area.bytes, [&](const Tokens &tokens) {
        if (const std::optional<Names> names = find_names(area.bytes, tokens, attempts)) {
            found = AddressSearch(area, tokens, *names).run();
            problem = "its addresses are missing or out of order";
        } else if (!problem) {
            problem = "its names do not agree with their count and markers";
        }
        return found || ++attempts >= most_attempts;
    });
    if (!found && problem)
        refuse_packed_kallsyms(problem);
    return found;
}

} // namespace ksr
