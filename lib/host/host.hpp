// SPDX-License-Identifier: MIT
//
// Facts about the running kernel that need no privilege.
#pragma once

#include "base/error.hpp"
#include "core/target.hpp"

#include <linux/capability.h>

namespace ksr {

// Of a file in procfs or sysfs. Empty if it cannot be read.
std::string first_line(const std::string &path);

Target running_target(uint64_t text_start = 0);
std::string kernel_release();
bool kernel_is_built_by_clang();
std::string kernel_build_id();
std::string module_build_id(const std::string &module);
std::string boot_id();

// In the caller's own user namespace, which is necessary but not enough.
bool has_capability(int capability);
bool in_user_namespace();

// EPERM, with the part of the access rule that the caller fails and its cure.
[[noreturn]] void throw_access_denied();

[[noreturn]] inline void throw_kmod_not_loaded() {
    throw Error(ENOENT, "the module is not loaded; run: sudo modprobe ksymres");
}

} // namespace ksr
