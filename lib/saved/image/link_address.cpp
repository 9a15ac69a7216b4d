// SPDX-License-Identifier: MIT
#include "saved/image/link_address.hpp"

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

// A pointer to Thumb or microMIPS code has its lowest bit set, and its symbol may have too.
uint64_t even(uint64_t address) {
    return address & ~uint64_t{1};
}

} // namespace

PointerCheck::PointerCheck(std::span<const Row> rows, const Target &target,
                           std::string_view ignored)
    : target_(target), ignored_(ignored) {
    functions_.reserve(rows.size());
    for (const Row &row : rows)
        if (is_text_type(row.type) &&
            (functions_.empty() || functions_.back() != even(row.address)))
            functions_.push_back(even(row.address));
    was_hit_.resize(functions_.size());
}

// Four other places are tried, whose steps keep any alignment of functions. A hit is worth two of
// them, so the score rises only where hits are more than twice as common as chance.
int PointerCheck::weigh(uint64_t pointer) {
    constexpr uint64_t step = 64;
    auto function = std::ranges::lower_bound(functions_, pointer);
    int weight = 0;
    if (*function == pointer) {
        auto was_hit = was_hit_[function++ - functions_.begin()];
        if (was_hit)
            return 0;
        was_hit = true;
        weight = 2;
    }
    for (; function != functions_.end() && *function - pointer <= 4 * step; ++function)
        weight -= (*function - pointer) % step == 0;
    return weight;
}

bool PointerCheck::confirms(std::string_view bytes) {
    constexpr int enough = 128;
    constexpr size_t most_pointers = 4'000'000;
    if (functions_.empty())
        return false;
    const uint64_t first = functions_.front();
    const uint64_t span = functions_.back() - first;
    const auto ignored_start = reinterpret_cast<uintptr_t>(ignored_.data());
    for (size_t at = 0; at + target_.word_size <= bytes.size(); at += 4) {
        const char *place = bytes.data() + at;
        const uint64_t pointer = even(load_word(place, target_));
        if (pointer - first > span ||
            reinterpret_cast<uintptr_t>(place) - ignored_start < ignored_.size())
            continue;
        // The score never falls below zero, so that other data does not outweigh a table.
        score_ = std::max(0, score_ + weigh(pointer));
        if (score_ >= enough || ++weighed_ > most_pointers)
            break;
    }
    return score_ >= enough;
}

std::string_view find_relocated_array(std::string_view file, const Target &target, size_t count) {
    const auto fills = [&](size_t at, uint64_t place) {
        return at + relocation_size <= file.size() && load_word(&file[at], target) == place &&
               is_relative_relocation(load_word(&file[at + 8], target));
    };
    for (size_t at = 0; at + relocation_size <= file.size(); at += 8) {
        size_t end = at;
        for (uint64_t place = load_word(&file[at], target); fills(end, place); place += 8)
            end += relocation_size;
        // Other pointers may lie just before the array. What follows it is the count.
        if (end - at >= count * relocation_size)
            return file.substr(end - count * relocation_size, count * relocation_size);
        if (end != at)
            at = end - 8;
    }
    return {};
}

std::optional<uint64_t> find_relocated_base(std::string_view file, const Target &target,
                                            std::optional<uint64_t> address, size_t position) {
    if (target.architecture == Architecture::s390)
        return s390_link_address;
    constexpr uint64_t image_alignment = 64 << 10;
    constexpr uint64_t text_alignment = 2048;
    std::optional<uint64_t> lowest;
    for (size_t at = 0; at + relocation_size <= file.size(); at += 8) {
        const auto field = [&](size_t i) { return load_word(&file[at + 8 * i], target); };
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
