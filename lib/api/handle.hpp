// SPDX-License-Identifier: MIT
#pragma once

#include "source/symbolizer.hpp"

#include <array>

struct ksymres {
    ksr::Symbolizer symbolizer;
    std::array<char, 2048> last_error{}; // under the resolver's lock
};
