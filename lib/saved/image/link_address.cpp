// SPDX-License-Identifier: MIT
#include "saved/image/link_address.hpp"

#include "base/byte_order.hpp"

#include <algorithm>
#include <elf.h>
#include <map>

namespace ksr {
namespace {

// The same in every build, and too low for a pointer to stand out.
constexpr uint64_t s390_link_address = 0x100000;

bool is_relative_relocation(uint64_t info) {
    return info == R_AARCH64_RELATIVE || info == R_PPC64_RELATIVE ||
           info == R_RISCV_RELATIVE; // and R_LARCH_RELATIVE, which has the same number
}

} // namespace

std::optional<uint64_t> find_relocated_base(std::string_view file, const Target &target,
                                            std::optional<uint64_t> address, size_t position) {
    if (target.architecture == Architecture::s390)
        return s390_link_address;
    constexpr uint64_t image_alignment = 64 << 10;
    constexpr uint64_t text_alignment = 2048;
    std::optional<uint64_t> lowest;
    for (size_t at = 0; at + sizeof(Elf64_Rela) <= file.size(); at += 8) {
        const auto field = [&](size_t i) {
            return load_in_order<uint64_t>(&file[at + 8 * i], target.byte_order);
        };
        const uint64_t start = field(0) - position;
        if ((address ? start != *address : start % image_alignment != 0) ||
            !is_relative_relocation(field(1)))
            continue;
        // A few other places fit the alignment, but the base is the start of the text.
        const uint64_t value = field(2);
        if (value % text_alignment == 0 && value < lowest.value_or(field(0)) &&
            (address || value - start <= image_alignment))
            lowest = value;
    }
    return lowest;
}

std::optional<uint64_t> find_link_address(std::string_view image, const Target &target,
                                          std::span<const Row> rows) {
    if (target.architecture == Architecture::s390)
        return s390_link_address;
    const uint64_t alignment = target.word_size == 8 ? 1 << 20 : 32 << 10;
    constexpr size_t most_tests = 4'000'000;
    constexpr size_t fewest_votes = 32;

    std::vector<bool> starts_function(image.size());
    uint64_t text_end = 0;
    for (const Row &row : rows) {
        if (is_text_type(row.type) && row.address < image.size()) {
            starts_function[row.address] = true;
            text_end = row.address + 1;
        }
    }

    // A pointer is in the image either in its own place or in its relocation.
    std::vector<uint64_t> pointers;
    for (size_t at = 0; at + target.word_size <= image.size(); at += target.word_size) {
        const uint64_t word = load_word(&image[at], target);
        if (target.word_size == 4
                ? word >> 31 != 0 && word >> 28 != 0xf
                : (word >> 48 == 0xffff && ~word >> 24 != 0) || word >> 44 == 0x90000)
            pointers.push_back(word);
    }

    std::map<uint64_t, size_t> votes;
    const size_t stride = pointers.size() * (text_end / alignment + 1) / most_tests | 1;
    for (size_t i = 0; i < pointers.size(); i += stride)
        for (uint64_t at = pointers[i] % alignment; at < text_end; at += alignment)
            if (starts_function[at])
                ++votes[pointers[i] - at];

    const auto fewer = [](const auto &a, const auto &b) { return a.second < b.second; };
    const auto best = std::ranges::max_element(votes, fewer);
    if (best == votes.end() || best->second < fewest_votes)
        return std::nullopt;
    const auto rivals = std::ranges::count_if(
        votes, [&](const auto &each) { return 2 * each.second > best->second; });
    return rivals == 1 ? std::optional(best->first) : std::nullopt;
}

} // namespace ksr
