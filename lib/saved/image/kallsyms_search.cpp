// SPDX-License-Identifier: MIT
//
// scripts/kallsyms.c has always written the count, the names, the markers, the tokens and their
// index in that order, with zeros between them for alignment. Linux 6.2 and 6.3 put another array
// after the markers. OpenWrt leaves the names plain, and writes no tokens.
#include "saved/image/kallsyms_search.hpp"

#include "base/byte_order.hpp"
#include "base/error.hpp"
#include "saved/image/kallsyms_addresses.hpp"

#include <algorithm>

namespace ksr {
namespace {

using namespace std::string_view_literals;

// A character that occurs in any name is its own token, and every kernel's names have all digits.
constexpr std::string_view digit_tokens = "0\0001\0002\0003\0004\0005\0006\0007\0008\0009\0"sv;
// The length, type and name of a symbol that every table has.
constexpr std::string_view plain_stext = "\7T_stext";
constexpr size_t token_count = 256;
constexpr size_t longest_token_table = 16 << 10;
constexpr size_t names_per_marker = 256;
// Before Linux 4.20, `.align 4` or `.align 8` meant 16 or 256 bytes on most architectures.
constexpr size_t widest_alignment = 256;
// These bound the work on a file that is made of near misses.
constexpr size_t longest_names = 64 << 20;
constexpr int most_attempts = 8;
constexpr int most_counts = 100'000;
constexpr int most_matches = 256;

// A place shortly after the markers, from which the search goes back.
struct Anchor {
    size_t at;
    std::endian order;
    size_t token_index = 0; // if there are tokens, which then start at the anchor
};

size_t skip_padding(std::string_view bytes, size_t at) {
    const size_t found = bytes.substr(0, at + widest_alignment + 8).find_first_not_of('\0', at);
    return std::min(found, bytes.size());
}

// The index follows the tokens, and must give the start of each.
std::optional<Anchor> tokens_around(std::string_view bytes, size_t zero_at) {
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
            return Anchor{table, order, index};
    }
    return std::nullopt;
}

size_t end_of_plain_names(std::string_view bytes, size_t at) {
    const auto is_printable = [](char c) { return c > ' ' && c <= '~'; };
    for (std::string_view rest = bytes.substr(at, longest_names);;) {
        const char *end = rest.data();
        const std::string_view name = take_packed_name(rest);
        if (name.empty() || !std::ranges::all_of(name, is_printable))
            return end - bytes.data();
    }
}

// Visits each place that looks like a part of a table, until the visitor returns true.
template <class Visit>
void for_each_anchor(std::string_view bytes, Visit visit) {
    const auto next = [&](std::string_view wanted, size_t &at) {
        const void *found = bytes.empty() ? nullptr
                                          : memmem(bytes.data() + at, bytes.size() - at,
                                                   wanted.data(), wanted.size());
        at = found ? static_cast<const char *>(found) - bytes.data() : 0;
        return found != nullptr;
    };
    size_t at = 0;
    for (int match = 0; match < most_matches && next(digit_tokens, at); ++match, ++at)
        if (const std::optional<Anchor> tokens = tokens_around(bytes, at); tokens && visit(*tokens))
            return;
    at = 0;
    for (int match = 0; match < most_matches && next(plain_stext, at); ++match) {
        const size_t start = std::exchange(at, end_of_plain_names(bytes, at));
        // The first marker is zero, so the first byte after the padding is in the second.
        const size_t second_marker = skip_padding(bytes, at) & ~size_t{3};
        if (at - start > 2 * names_per_marker && (visit({second_marker, std::endian::little}) ||
                                                  visit({second_marker, std::endian::big})))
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
        return at_ + 3 * width_ <= bytes_.size() && (*this)[0] == 0 && is_step(1) && is_step(2);
    }

    size_t end(size_t count) const { return at_ + ((count - 1) / names_per_marker + 1) * width_; }

    // Whether the names, from those of that marker on, agree with the markers and end before them.
    bool describe(size_t names_at, size_t count, size_t first_marker) const {
        if (end(count) > bytes_.size() || names_at >= at_ ||
            (*this)[first_marker] >= at_ - names_at)
            return false;
        const std::string_view all = bytes_.substr(names_at, at_ - names_at);
        std::string_view rest = all.substr((*this)[first_marker]);
        for (size_t i = first_marker * names_per_marker; i < count; ++i)
            if ((i % names_per_marker == 0 &&
                 (*this)[i / names_per_marker] != all.size() - rest.size()) ||
                take_packed_name(rest).empty())
                return false;
        return rest.size() < widest_alignment && rest.find_first_not_of('\0') == rest.npos;
    }

private:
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

// Goes back from the anchor to the markers, and from those to the count that fits them.
std::optional<KallsymsNames> find_names(std::string_view bytes, const Anchor &anchor,
                                        int &attempts) {
    const size_t floor = anchor.at - std::min(anchor.at, longest_names) + 4;
    const auto number_at = [&](size_t at) {
        return load_in_order<uint32_t>(&bytes[at], anchor.order);
    };
    const auto find_count = [&](const Markers &markers, size_t at) -> std::optional<KallsymsNames> {
        int counts = 0;
        for (const size_t end = at;
             at >= floor && attempts < most_attempts && counts < most_counts;) {
            const uint32_t count = number_at(at -= 4);
            if (count <= 2 * names_per_marker ||
                count > std::min<size_t>(packed_symbol_limit, (end - at) / 2))
                continue;
            ++counts;
            const size_t names_at = skip_padding(bytes, at + 4);
            if (!markers.describe(names_at, count, (count - 1) / names_per_marker))
                continue;
            if (!markers.describe(names_at, count, 0)) {
                ++attempts;
                continue;
            }
            KallsymsNames names{{.target = {.byte_order = anchor.order},
                                 .count = count,
                                 .names = bytes.substr(names_at)},
                                Range::between(at, markers.end(count))};
            if (anchor.token_index != 0) {
                names.packed.token_table = bytes.substr(anchor.at);
                names.packed.token_index = bytes.substr(anchor.token_index);
                names.extent = Range::between(at, anchor.token_index + 2 * token_count);
            } else if (end_of_plain_names(bytes, names_at) + 2 * widest_alignment < anchor.at) {
                break;
            }
            return names;
        }
        ++attempts;
        return std::nullopt;
    };

    const size_t lowest_markers = anchor.token_index != 0 ? floor : anchor.at - 8;
    for (size_t at = anchor.at; at >= lowest_markers && attempts < most_attempts;) {
        if (number_at(at -= 4) != 0)
            continue;
        for (const size_t width : {4, 8})
            if (const Markers markers(bytes, at, width, anchor.order); markers.look_right())
                if (std::optional<KallsymsNames> names = find_count(markers, at))
                    return names;
    }
    return std::nullopt;
}

} // namespace

bool has_packed_kallsyms(std::string_view bytes) {
    bool found = false;
    for_each_anchor(bytes, [&](const Anchor &) { return found = true; });
    return found;
}

std::optional<FoundKallsyms> find_kallsyms(const SearchArea &area) {
    std::optional<FoundKallsyms> found;
    const char *problem = nullptr;
    int attempts = 0;
    for_each_anchor(area.bytes, [&](const Anchor &anchor) {
        if (const std::optional<KallsymsNames> names = find_names(area.bytes, anchor, attempts)) {
            found = find_kallsyms_addresses(area, *names);
            problem = "its addresses are missing, out of order, or not confirmed by the kernel's "
                      "own pointers";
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
