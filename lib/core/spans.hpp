// SPDX-License-Identifier: MIT
#pragma once

#include "core/kernel_map.hpp"

namespace ksr {

// For an address in that part of its reach.
inline Answer answer_of(const Span &span, Range part) {
    Answer answer{span.status, span.name, span.module,      span.start,
                  span.size,   part,      Lifetime::forever};
    answer.reason = span.reason;
    return answer;
}

// Also lists it as /proc/kallsyms does, in this order.
void set_bpf_code(KernelMap &map, std::vector<Span> code);

} // namespace ksr
