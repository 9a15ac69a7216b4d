// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>

namespace ksr {

// What the running host tells of its kernel with no symbol. Each gives zero if it has no answer.
struct HostHints {
    // The address of any struct module.
    uint64_t (*any_module)() = [] { return uint64_t{0}; };
    // The address of the caller's struct task_struct.
    uint64_t (*own_task)() = [] { return uint64_t{0}; };
    // The number of the page frame after the last.
    uint64_t (*frame_count)() = [] { return uint64_t{0}; };
};

// Only for a caller who has passed the access rule.
HostHints running_host_hints();

} // namespace ksr
