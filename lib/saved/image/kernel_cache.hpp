// SPDX-License-Identifier: MIT
#pragma once

#include "base/content.hpp"
#include "base/paged_bytes.hpp"
#include "core/kernel_map.hpp"

namespace ksr {

// A kernel's table in the cache, read only where it is used. Its maps hold the core alone, at the
// addresses that it was linked at plus the slide. It throws if the cache's file turns out damaged.
class CachedKernel {
public:
    CachedKernel(PagedBytes bytes, uint64_t slide);

    // With only the symbols that it takes to name these addresses.
    KernelMap around(std::span<const uint64_t> addresses);
    KernelMap whole();

private:
    template <class Number>
    Number number_at(uint64_t offset);
    uint64_t address(size_t index);
    Row row(size_t index);
    size_t first_above(uint64_t wanted);

    PagedBytes bytes_;
    KernelMap without_symbols_;
    std::vector<uint64_t> pivots_;
    uint64_t slide_;
    uint64_t base_ = 0;
    size_t count_ = 0;
    size_t absolute_count_ = 0;
};

// Moves a map of the core alone.
KernelMap slid(KernelMap map, uint64_t slide);

// Keeps what was read from one version of a kernel's file. A boot image hides its build ID, and to
// read the file whole would take longer than all else, so the key is the inode and its times.
class KernelCache {
public:
    explicit KernelCache(const Content &content);

    std::optional<CachedKernel> open(uint64_t slide) const;
    // The map is of the core, with no slide.
    void store(const KernelMap &map) const;

private:
    std::string name_; // empty if the file cannot be told from its next version
};

} // namespace ksr
