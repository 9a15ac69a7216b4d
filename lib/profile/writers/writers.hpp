// SPDX-License-Identifier: MIT
#pragma once

#include "base/output.hpp"
#include "profile/profile.hpp"

namespace ksr {

// Functions by the samples in themselves, and with those that they call.
void put_top(Output &output, const Profile &profile, size_t most_rows);
// "outer;inner 12", as FlameGraph writes.
void put_folded(Output &output, const Profile &profile);
void put_pprof(Output &output, const Profile &profile);
void put_flame_graph(Output &output, const Profile &profile, std::string_view title);

} // namespace ksr
