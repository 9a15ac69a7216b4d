// SPDX-License-Identifier: MIT
#pragma once

#include "core/answer.hpp"

#include <memory>
#include <vector>

namespace ksr {

// Every symbol of the core kernel, with a bucket for each 256 bytes. Once much of the kernel has
// been hit, this is a tenth the size of the range cache, and so misses the processor's caches less.
class BucketTable {
public:
    static constexpr uint64_t widest = uint64_t{1} << 30;

    // The names lie within 4 GiB of `names`, and `owner` keeps them alive.
    BucketTable(uint64_t base, size_t count, const char *names, std::shared_ptr<const void> owner)
        : base_(base), names_(names), owner_(std::move(owner)) {
        rows_.reserve(count + 2);
    }

    // In order of address, with no overlap, and within `widest` of the base.
    void add(Range symbol, std::string_view name) {
        if (rows_.back().start != symbol.start - base_)
            rows_.push_back({static_cast<uint32_t>(symbol.start - base_)});
        rows_.back().name = name.data() - names_;
        rows_.back().name_length = name.size();
        end_ = symbol.end() - base_;
        while (first_rows_.size() << bucket_bits < end_)
            first_rows_.push_back(rows_.size() -
                                  (first_rows_.size() << bucket_bits < rows_.back().start ? 2 : 1));
        rows_.push_back({static_cast<uint32_t>(end_)});
    }

    // Looks up the address less the bias. Leaves the symbol alone if there is none.
    bool find(uint64_t address, uint64_t bias, Symbol &symbol) const {
        const uint64_t offset = address - bias - base_;
        if (offset >= end_)
            return false;
        const Row *row = &rows_[first_rows_[offset >> bucket_bits]];
        while (row[1].start <= offset)
            ++row;
        if (row->name_length == 0)
            return false;
        symbol = {.address = address,
                  .offset = offset + bias - row->start,
                  .size = row[1].start - row->start,
                  .name = names_ + row->name,
                  .name_length = row->name_length,
                  .status = KSYMRES_STATUS_CORE};
        return true;
    }

private:
    static constexpr unsigned bucket_bits = 8;

    // Each ends where the next starts. One with no name is a hole, as the last always is.
    struct Row {
        uint32_t start = 0;
        uint32_t name = 0;
        uint32_t name_length = 0;
    };

    uint64_t base_;
    uint64_t end_ = 0;
    const char *names_;
    std::shared_ptr<const void> owner_;
    std::vector<Row> rows_{Row()};
    std::vector<uint32_t> first_rows_; // the row that holds each bucket's first byte
};

} // namespace ksr
