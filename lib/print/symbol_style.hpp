// SPDX-License-Identifier: MIT
#pragma once

namespace ksr {

// How the user wants addresses read and symbols written.
struct SymbolStyle {
    unsigned resolve_flags = 0; // KSYMRES_RESOLVE_*
    unsigned format_flags = 0;  // KSYMRES_FORMAT_*
    bool strip_tags = false;
};

} // namespace ksr
