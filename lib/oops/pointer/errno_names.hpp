// SPDX-License-Identifier: MIT
#pragma once

#include "core/target.hpp"

#include <cstdint>
#include <string_view>

namespace ksr {

// Such as "ENOMEM". Empty if it has none, or the architecture has numbers of its own.
std::string_view errno_name(uint64_t number, Architecture architecture);

} // namespace ksr
