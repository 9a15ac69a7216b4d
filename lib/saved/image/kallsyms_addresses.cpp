// SPDX-License-Identifier: MIT
//
// The addresses come before the count until Linux 6.3, and after the other arrays since. They are
// whole addresses, or offsets that a base follows, or from Linux 7.0 offsets from their own place.
//
// An array that is read from the wrong entry would give each name a neighbour's address, so its
// place is never guessed. One before the count ends where the padding starts, since its last entry
// is its highest. One after the other arrays is aligned as they are.
#include "saved/image/kallsyms_addresses.hpp"

#include "saved/image/link_address.hpp"

#include <bit>

namespace ksr {
namespace {

class AddressSearch {
public:
    AddressSearch(const SearchArea &area, const KallsymsNames &names, uint8_t word_size)
        : area_(area), names_(names), target_(area.target), count_(names.packed.count) {
        target_.byte_order = names.packed.target.byte_order;
        target_.word_size = word_size;
    }

    std::optional<FoundKallsyms> run() {
        const size_t word = target_.word_size;
        const size_t names_at = names_.packed.names.data() - area_.bytes.data();
        // The count was a long before Linux 4.20, and its first half is then zero if big-endian.
        const size_t count_at = names_.extent.start - (names_at - names_.extent.start) % word;
        const size_t last_word_end = end_before_padding(count_at, word);
        const size_t last_offset_end = end_before_padding(count_at, 4);
        // The padding after the count shows how the arrays are aligned.
        const size_t alignment = names_at - names_.extent.start;
        const size_t late = names_.extent.end() + (names_at - names_.extent.end()) % alignment;
        const size_t late_end = late + 4 * count_;

        const size_t base_at = last_word_end - word;
        try_base(end_before_padding(base_at, 4) - 4 * count_, base_at);
        // A base that is filled in at boot is zero here, and as wide as the alignment.
        try_base(last_offset_end - 4 * count_,
                 count_at - std::bit_floor(count_at - last_offset_end));
        try_base(late, late_end);
        try_base(late, late_end + 4);
        try_whole(last_word_end - word * count_);
        try_whole(late);
        try_self_relative(late);
        if (word == 8 && count_at - last_word_end >= word * count_)
            try_relocated();
        return std::move(found_);
    }

private:
    // Where the last entry of that size ends that lies before `at` and is not zero.
    size_t end_before_padding(size_t at, size_t size) const {
        const size_t end = area_.bytes.substr(0, at).find_last_not_of('\0') + 1;
        return end + (at - end) % size;
    }

    // Empty unless all of it is in the area. A place below zero wraps, and so is outside.
    std::string_view piece(size_t at, size_t size) const {
        const std::string_view bytes = area_.bytes;
        return at <= bytes.size() && size <= bytes.size() - at ? bytes.substr(at, size) : "";
    }

    PackedKallsyms without_addresses() const {
        PackedKallsyms packed = names_.packed;
        packed.target = target_;
        return packed;
    }

    bool is_worth_unpacking(const PackedKallsyms &packed) const {
        return !found_ && has_sorted_addresses(packed);
    }

    // The array that the addresses came from is no evidence for them.
    void accept_if_confirmed(UnpackedKallsyms table, std::string_view array,
                             std::optional<uint64_t> area_address) {
        // Where no header gives the word size, offsets could pass for the low halves of pointers.
        if (target_.architecture == Architecture::unknown && table.address_of("_stext") < 1 << 24)
            return;
        PointerCheck check(table.rows, target_, array);
        // Tables of function pointers lie among the constants, near this one.
        if (check.confirms(area_.bytes.substr(names_.extent.end())) ||
            check.confirms(area_.bytes.substr(0, names_.extent.start)) ||
            check.confirms(area_.file))
            found_ = {std::move(table), target_, names_.extent.start, area_address};
    }

    void try_base(size_t offsets_at, size_t base_at) {
        PackedKallsyms packed = without_addresses();
        packed.offsets = piece(offsets_at, 4 * count_);
        const std::string_view base = piece(base_at, target_.word_size);
        if (base.empty())
            return;
        packed.relative_base = load_word(base.data(), target_);
        if (packed.relative_base == 0 && target_.word_size == 8 && is_worth_unpacking(packed)) {
            PackedKallsyms relocated = packed;
            relocated.relative_base =
                find_relocated_base(area_.file, target_, area_.address, base_at);
            if (relocated.relative_base && is_worth_unpacking(relocated))
                accept_if_confirmed(unpack_kallsyms(relocated), packed.offsets, area_.address);
        }
        if (is_worth_unpacking(packed))
            accept_if_confirmed(unpack_kallsyms(packed), packed.offsets, area_.address);
    }

    void try_whole(size_t at) {
        PackedKallsyms packed = without_addresses();
        packed.addresses = piece(at, target_.word_size * count_);
        if (is_worth_unpacking(packed))
            accept_if_confirmed(unpack_kallsyms(packed), packed.addresses, area_.address);
    }

    // Android's arm64 kernels before Linux 4.6 have whole addresses that are filled in at boot.
    void try_relocated() {
        const std::string_view relocations = find_relocated_array(area_.file, target_, count_);
        std::string addends;
        for (size_t at = 0; at < relocations.size(); at += relocation_size)
            addends += relocations.substr(at + relocation_size - 8, 8);
        PackedKallsyms packed = without_addresses();
        packed.addresses = addends;
        if (is_worth_unpacking(packed))
            accept_if_confirmed(unpack_kallsyms(packed), relocations, area_.address);
    }

    void try_self_relative(size_t at) {
        // Any address will do until the real one is known, if no sum wraps around.
        const uint64_t assumed = area_.address.value_or(1ULL << (8 * target_.word_size - 1));
        PackedKallsyms packed = without_addresses();
        packed.offsets = piece(at, 4 * count_);
        packed.offsets_address = assumed + at;
        if (!is_worth_unpacking(packed))
            return;
        UnpackedKallsyms table = unpack_kallsyms(packed);
        std::optional<uint64_t> address = area_.address;
        if (!address) {
            for (Row &row : table.rows)
                row.address -= assumed;
            if (address = find_link_address(area_.bytes, target_, table.rows); !address)
                return;
            for (Row &row : table.rows)
                row.address += *address;
        }
        accept_if_confirmed(std::move(table), packed.offsets, address);
    }

    const SearchArea &area_;
    const KallsymsNames &names_;
    Target target_;
    size_t count_;
    std::optional<FoundKallsyms> found_;
};

} // namespace

std::optional<FoundKallsyms> find_kallsyms_addresses(const SearchArea &area,
                                                     const KallsymsNames &names) {
    for (const uint8_t word_size : {8, 4})
        if (area.target.architecture == Architecture::unknown || area.target.word_size == word_size)
            if (std::optional<FoundKallsyms> found = AddressSearch(area, names, word_size).run())
                return found;
    return std::nullopt;
}

} // namespace ksr
