// SPDX-License-Identifier: MIT
//
// Each throws an Error that says why the records are not to be had.
#pragma once

#include "oops/allocators/records.hpp"

namespace ksr {

class Dump;
class Resolver;

// Through eBPF, under the access rule.
std::unique_ptr<Records> open_running_records(const Target &target);

// The dump is shared with a resolver, and used under that one's lock.
std::unique_ptr<Records> open_dumped_records(Dump &dump, Resolver &resolver);

} // namespace ksr
