// SPDX-License-Identifier: MIT
#pragma once

#include "base/input.hpp"
#include "oops/decode/miss_summary.hpp"

namespace ksr {

// Throws if the file's magic bytes show that another command reads it. Call it for each block.
void refuse_unless_log(const Input &input, std::string_view block);

// Waits for the rest of a line that may have been wrapped.
class ContinuationWait {
public:
    // Whether nothing came after the block.
    bool times_out(const Input &input, std::string_view block);

private:
    bool has_timed_out_ = false;
};

// Tells of what is new as soon as the input pauses, since `dmesg -w` never ends.
void tell_if_input_pauses(const Input &input, MissSummary &misses);

} // namespace ksr
