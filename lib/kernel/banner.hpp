// SPDX-License-Identifier: MIT
//
// A kernel's release, as `uname -r` prints it. Each of these is empty if there is none.
#pragma once

#include <string>
#include <string_view>

namespace ksr {

// The word at the start, as in a module's vermagic.
std::string release_at(std::string_view text);

// So much of linux_banner holds the release.
constexpr size_t banner_start_size = 80;

// From linux_banner, which may run on past its end.
std::string release_in_banner(std::string_view banner);

// From the first banner anywhere in a kernel's bytes.
std::string find_release(std::string_view image);

} // namespace ksr
