// SPDX-License-Identifier: MIT
#include "saved/image/kernel_cache.hpp"

#include "base/binary_cursor.hpp"
#include "base/cache.hpp"
#include "base/checksum.hpp"
#include "base/hex.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <sys/stat.h>

namespace ksr {
namespace {

// A smaller table is quicker to read again.
constexpr size_t fewest_symbols = 4096;
constexpr size_t sample_size = 4096;
constexpr size_t pivot_count = 448;

// The table follows it. A cache serves one machine, so its numbers are in that one's byte order.
struct Header {
    uint64_t text_start;
    uint64_t architecture;
    uint64_t word_size;
    uint64_t is_big_endian;
    std::array<char, 72> release;
    std::array<char, 136> build_id;
    std::array<Range, 2> extents; // those that are not used are empty
    // The addresses of evenly spaced symbols, so that a search reads one page of the rest.
    std::array<uint64_t, pivot_count> pivots;
};

// The parts of a SymbolTable with no name order, as docs/snapshots.md gives them.
constexpr uint64_t count_at = sizeof(Header);
constexpr uint64_t absolute_count_at = count_at + 4;
constexpr uint64_t values_at = count_at + 16;

size_t index_of_pivot(size_t pivot, uint64_t symbol_count) {
    return pivot * symbol_count / pivot_count;
}

template <class T>
std::string_view bytes_of(const T &value) {
    return {reinterpret_cast<const char *>(&value), sizeof value};
}

} // namespace

KernelMap slid(KernelMap map, uint64_t slide) {
    const uint64_t base = map.identity.text_start + slide;
    if (map.identity.text_start != 0)
        map.identity.text_start = map.identity.target.text_start = base;
    Image &core = map.images.front();
    core.symbols = SymbolTable::adopt(core.symbols.bytes(), base);
    for (Range &extent : core.extents)
        extent.start += slide;
    return map;
}

template <class Number>
Number CachedKernel::number_at(uint64_t offset) {
    return BinaryCursor(bytes_.pick(offset, sizeof(Number)), "a cached symbol table")
        .number<Number>();
}

CachedKernel::CachedKernel(PagedBytes bytes, uint64_t slide)
    : bytes_(std::move(bytes)), slide_(slide), count_(number_at<uint32_t>(count_at)),
      absolute_count_(number_at<uint32_t>(absolute_count_at)) {
    Header header{};
    bytes_.view(0, sizeof header).copy(reinterpret_cast<char *>(&header), sizeof header);
    header.release.back() = header.build_id.back() = '\0';
    const Target target{
        static_cast<Architecture>(header.architecture), static_cast<uint8_t>(header.word_size),
        header.is_big_endian ? std::endian::big : std::endian::little, header.text_start};
    Image core;
    std::ranges::copy_if(header.extents, std::back_inserter(core.extents), &Range::size);
    without_symbols_ = slid({.identity = {.release = header.release.data(),
                                          .build_id = header.build_id.data(),
                                          .text_start = header.text_start,
                                          .target = target},
                             .images = {core}},
                            slide);
    base_ = header.text_start + slide;
    pivots_.assign(header.pivots.begin(), header.pivots.end());
}

uint64_t CachedKernel::address(size_t index) {
    return number_at<uint64_t>(values_at + 8 * index) + (index < absolute_count_ ? 0 : base_);
}

Row CachedKernel::row(size_t index) {
    const uint64_t positions_at = values_at + 8 * count_;
    const uint64_t at = positions_at + 4 * count_ + number_at<uint32_t>(positions_at + 4 * index);
    return {address(index), bytes_.pick_text(at + 1), static_cast<char>(number_at<uint8_t>(at))};
}

size_t CachedKernel::first_above(uint64_t wanted) {
    const auto bisect = [&](size_t low, size_t high, auto address_of) {
        while (low < high) {
            if (const size_t middle = std::midpoint(low, high); address_of(middle) <= wanted)
                low = middle + 1;
            else
                high = middle;
        }
        return low;
    };
    const size_t above = bisect(0, pivot_count, [&](size_t i) {
        return pivots_[i] + (index_of_pivot(i, count_) < absolute_count_ ? 0 : slide_);
    });
    return bisect(index_of_pivot(above - (above != 0), count_), index_of_pivot(above, count_),
                  [&](size_t index) { return address(index); });
}

KernelMap CachedKernel::around(std::span<const uint64_t> addresses) {
    // The first alias gives the name, and the next symbol the size.
    std::vector<size_t> indexes;
    for (const uint64_t wanted : addresses) {
        size_t index = first_above(wanted);
        if (index < count_)
            indexes.push_back(index);
        if (index-- == 0)
            continue;
        while (index != 0 && address(index - 1) == address(index))
            --index;
        indexes.push_back(index);
    }
    std::ranges::sort(indexes);
    std::vector<Row> rows;
    rows.reserve(indexes.size());
    for (const size_t index : indexes)
        rows.push_back(row(index));
    KernelMap map = without_symbols_;
    map.images.front().symbols = SymbolTable::build(rows, 0);
    return map;
}

KernelMap CachedKernel::whole() {
    bytes_.load_all();
    KernelMap map = without_symbols_;
    map.images.front().symbols = SymbolTable::adopt(bytes_.copy(count_at, bytes_.size()), base_);
    return map;
}

KernelCache::KernelCache(const Content &content) {
    struct stat status {};
    timespec now{};
    if (!content.file() || fstat(content.file()->fd().get(), &status) != 0 ||
        clock_gettime(CLOCK_REALTIME_COARSE, &now) != 0)
        return;
    // Another write within this tick of the clock would leave the times as they are.
    if (status.st_ctim.tv_sec == now.tv_sec && status.st_ctim.tv_nsec >= now.tv_nsec)
        return;
    const auto number = [](auto value) { return static_cast<uint64_t>(value); };
    const std::array facts{number(status.st_dev), number(status.st_ino), number(status.st_size),
                           number(status.st_mtim.tv_sec), number(status.st_mtim.tv_nsec),
                           number(status.st_ctim.tv_sec), number(status.st_ctim.tv_nsec),
                           // For file systems that make up their inodes and times.
                           checksum(content.read(0, sample_size).view),
                           checksum(content.read(content.size() / 2, sample_size).view)};
    name_ = to_hex(bytes_of(checksum(bytes_of(facts)))) + ".kernel3";
}

std::optional<CachedKernel> KernelCache::open(uint64_t slide) const try {
    std::optional<PagedBytes> bytes = name_.empty() ? std::nullopt : open_cached(name_);
    return bytes ? std::optional(CachedKernel(std::move(*bytes), slide)) : std::nullopt;
} catch (const Error &) {
    return std::nullopt;
}

void KernelCache::store(const KernelMap &map) const {
    const KernelIdentity &identity = map.identity;
    const Image &core = map.images.front();
    Header header{identity.text_start, static_cast<uint64_t>(identity.target.architecture),
                  identity.target.word_size, identity.target.byte_order == std::endian::big};
    if (name_.empty() || core.symbols.size() < fewest_symbols ||
        core.extents.size() > header.extents.size() ||
        identity.build_id.size() >= header.build_id.size())
        return;
    identity.release.copy(header.release.data(), header.release.size() - 1);
    identity.build_id.copy(header.build_id.data(), header.build_id.size() - 1);
    std::ranges::copy(core.extents, header.extents.begin());
    for (size_t i = 0; i < pivot_count; ++i)
        header.pivots[i] = core.symbols.address(index_of_pivot(i, core.symbols.size()));

    const std::string_view table = core.symbols.bytes().view;
    std::string content;
    content.reserve(sizeof header + table.size() + table.size() / 256); // and its checksums
    prefer_huge_pages(content.data(), content.capacity());
    store_cached(name_, std::move(content.append(bytes_of(header)).append(table)));
}

} // namespace ksr
