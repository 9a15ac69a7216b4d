// SPDX-License-Identifier: MIT
#pragma once

#include "base/decompressor.hpp"
#include "profile/perf/record.hpp"

#include <string>

namespace ksr {

// The records that `perf record -z` compressed. They are one Zstandard stream, cut anywhere.
class CompressedRecords {
public:
    // Visits the records that this piece completes.
    void unpack(std::string_view piece, const RecordVisitor &visit);

private:
    std::unique_ptr<Decompressor> stream_;
    std::string buffer_;
    size_t held_ = 0;
};

} // namespace ksr
