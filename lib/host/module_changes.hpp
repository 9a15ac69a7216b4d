// SPDX-License-Identifier: MIT
#pragma once

#include "host/change_detector.hpp"

namespace ksr {

// Polls /proc/modules and sysfs, and counts uevents. Neither needs any privilege.
ChangeDetector::Source procfs_module_change_source();

} // namespace ksr
