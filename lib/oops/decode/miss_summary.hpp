// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ksr {

// Counts what got no answer, by reason, for one summary on standard error.
class MissSummary {
public:
    // As in "frame got no lines" and "frames got no lines".
    MissSummary(const char *one, const char *many) : one_(one), many_(many) {}

    // The first example of each reason is quoted, unless it is empty.
    void add(std::string_view reason, std::string_view example = {}, uint64_t count = 1);

    // Whether there is a reason that has not been told.
    bool has_new_reason() const { return reasons_.size() > told_; }
    // Writes what was counted since the last time, if anything was.
    void tell();

private:
    struct Reason {
        std::string text;
        std::string example;
        uint64_t count = 0;
    };

    const char *one_;
    const char *many_;
    std::vector<Reason> reasons_;
    size_t told_ = 0;
};

} // namespace ksr
