// SPDX-License-Identifier: MIT
#include "oops/allocators/exports.hpp"

#include "base/byte_order.hpp"
#include "core/answer.hpp"

#include <algorithm>

namespace ksr {
namespace {

// A struct kernel_symbol: the distances to a symbol, to its name and to its namespace.
constexpr size_t entry_size = 12, name_field = 4;

// A copy of the part of the image that has the table and its names.
class ReadOnlyData {
public:
    ReadOnlyData(KernelMemory &memory, std::endian order) : order_(order) {
        constexpr uint64_t largest = 64 << 20, piece = 64 << 10;
        const uint64_t types = memory.address_of("__start_BTF");
        start_ = memory.address_of("_etext") & ~(piece - 1);
        const uint64_t size = (types ? types : memory.address_of("_sinittext")) - start_;
        if (start_ == 0 || size > largest)
            return;
        bytes_.resize(size);
        // The gaps between sections are not mapped, and stay zero.
        for (uint64_t at = 0; at < size; at += piece)
            memory.read(start_ + at, &bytes_[at], std::min(piece, size - at));
    }

    bool has_entry(size_t at) const {
        return at < bytes_.size() && bytes_.size() - at >= entry_size;
    }

    uint64_t target(size_t at) const {
        return start_ + at + static_cast<int32_t>(load_in_order<uint32_t>(&bytes_[at], order_));
    }

    // Empty unless the entry leads to an identifier.
    std::string_view name(size_t entry) const {
        const uint64_t at = target(entry + name_field) - start_;
        const std::string_view text = at < bytes_.size() ? &bytes_[at] : "";
        const auto is_plain = [](char c) { return c > ' ' && c < 0x7f; };
        return std::ranges::all_of(text, is_plain) ? text : "";
    }

private:
    std::endian order_;
    uint64_t start_ = 0;
    std::string bytes_;
};

} // namespace

// The table has no symbol of its own, so it is found by the entry of a function that has one.
std::map<std::string, uint64_t> read_exports(KernelMemory &memory, std::endian order) {
    constexpr std::string_view known_name = "schedule";
    const uint64_t known_address = memory.address_of(known_name);
    const ReadOnlyData data(memory, order);
    size_t at = 0;
    while (data.has_entry(at) && (data.target(at) != known_address || data.name(at) != known_name))
        at += sizeof(uint32_t);

    // It is sorted by name, which shows where it ends.
    const auto are_in_order = [&](size_t first, size_t second) {
        return data.has_entry(first) && data.has_entry(second) && !data.name(first).empty() &&
               data.name(first) < data.name(second);
    };
    std::map<std::string, uint64_t> exports;
    while (are_in_order(at - entry_size, at))
        at -= entry_size;
    for (bool more = data.has_entry(at); more; at += entry_size) {
        exports.emplace_hint(exports.end(), data.name(at), data.target(at));
        more = are_in_order(at, at + entry_size);
    }
    return exports;
}

} // namespace ksr
