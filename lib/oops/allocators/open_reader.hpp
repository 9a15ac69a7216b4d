// SPDX-License-Identifier: MIT
//
// Each throws an Error that says why the kernel's structs cannot be read.
#pragma once

#include "oops/allocators/struct_reader.hpp"

namespace ksr {

class Dump;
class Resolver;

// Through eBPF, under the access rule.
std::unique_ptr<StructReader> open_running_reader(const Target &target);

// The dump is shared with a resolver, and used under that one's lock.
std::unique_ptr<StructReader> open_dumped_reader(Dump &dump, Resolver &resolver);

} // namespace ksr
