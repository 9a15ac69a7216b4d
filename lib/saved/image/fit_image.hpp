// SPDX-License-Identifier: MIT
//
// U-Boot's flattened image tree: a device tree whose nodes hold kernels, ramdisks and the like.
#pragma once

#include "base/content.hpp"
#include "core/answer.hpp"

namespace ksr {

// Where the kernel of the default configuration is said to lie, or else the only kernel. EBADMSG
// if there is no such kernel, and ELIBACC without libfdt.
Range find_kernel_in_fit(const Content &content, uint64_t tree_size);

} // namespace ksr
