// SPDX-License-Identifier: MIT
#pragma once

#include "core/kernel_map.hpp"

namespace ksr {

// The size that the running kernel's %pS prints for an address, or nothing if it prints hex.
using KernelSize = std::function<std::optional<uint64_t>(uint64_t address)>;

// 0e9f090a4e9b ("module/kallsyms: fix nextval for data symbol lookup") changed the rule, and has
// been backported. No type or symbol shows it, so this asks %pS about one address of the module on
// which the rules differ. Unknown if there is none.
DataRule probe_data_rule(Image module, const KernelSize &kernel_size);

} // namespace ksr
