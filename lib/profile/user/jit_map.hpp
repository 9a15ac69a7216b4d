// SPDX-License-Identifier: MIT
#pragma once

#include "core/range_history.hpp"

#include <string>

namespace ksr {

// The file in which a JIT compiler lists its code for perf, as lines of "START SIZE name".
class JitMap {
public:
    struct Found {
        std::string_view name; // the latest; empty if there is none
        // Another function had the address earlier, and the file does not say until when.
        bool was_reused = false;
    };

    static std::string path_for(uint32_t process) {
        return "/tmp/perf-" + std::to_string(process) + ".map";
    }

    explicit JitMap(std::string_view text);

    Found at(uint64_t address) const;

private:
    std::vector<std::string> names_;
    RangeHistory lines_; // with a line's index for its time
};

} // namespace ksr
