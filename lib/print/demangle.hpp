// SPDX-License-Identifier: MIT
//
// This is among the tools so that libiberty, which is under the LGPL, stays out of libksymres.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ksr {

// The path that a Rust symbol stands for, without hashes: _RNvCs1234_6kernel4init is kernel::init.
// It takes both _R... and the older _ZN...E. Nothing, and at once, for any other name.
std::optional<std::string> demangle_rust(std::string_view name);

// A C++ name without its parameters, as perf report prints it: _ZN1a1bEi is a::b.
std::optional<std::string> demangle_cpp(std::string_view name);

} // namespace ksr
