// SPDX-License-Identifier: MIT
#pragma once

#include <bit>
#include <string>
#include <string_view>

namespace ksr {

// The GNU build ID among ELF notes, in hex. Empty if there is none.
std::string find_build_id(std::string_view notes, std::endian order = std::endian::native);

} // namespace ksr
