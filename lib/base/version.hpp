// SPDX-License-Identifier: MIT
#pragma once

namespace ksr {

inline const char *version() {
    return KSYMRES_VERSION;
}

} // namespace ksr
