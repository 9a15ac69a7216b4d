// SPDX-License-Identifier: MIT
#pragma once

#include <string_view>

namespace ksr {

// By the first eight bytes: what perf record wrote, of any age and in either byte order.
inline bool is_perf_data(std::string_view start) {
    return start.starts_with("PERFILE2") || start.starts_with("2ELIFREP") ||
           start.starts_with("PERFFILE");
}

} // namespace ksr
