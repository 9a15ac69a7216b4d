// SPDX-License-Identifier: MIT
#pragma once

#include "base/output.hpp"
#include "profile/profile.hpp"

namespace ksr {

// The --to that a file's name asks for. Nothing if it asks for what no writer makes, as x.png does.
std::optional<std::string> form_for_name(std::string_view path);
bool promises_picture(std::string_view path);

// Functions by the samples in themselves, and with those that they call.
void put_top(Output &output, const Profile &profile, size_t most_rows);
// "outer;inner 12", as FlameGraph writes.
void put_folded(Output &output, const Profile &profile);
void put_pprof(Output &output, const Profile &profile);
void put_flame_graph(Output &output, const Profile &profile, std::string_view title);

} // namespace ksr
