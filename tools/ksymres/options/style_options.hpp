// SPDX-License-Identifier: MIT
#pragma once

#include "ksymres/options/flags.hpp"
#include "print/symbol_style.hpp"

namespace ksr::tool {

// The options that say how symbols are written.
struct StyleOptions {
    std::string format = "pS";
    bool module_offset = false;
    bool strip_tags = false;

    void declare(Flags &flags) {
        flags.choice("--format", {"pS", "ps", "pB"}, format,
                     "pS: name+offset/size; ps: the name; pB: for return addresses");
        flags.flag("--module-offset", module_offset, "Write [xfs+0x1a2b0] for [xfs]");
        flags.flag("--strip-tags", strip_tags, "Remove arm64 PAC and tag bits from addresses");
    }

    SymbolStyle style() const {
        return {(format == "pB" ? KSYMRES_RESOLVE_BACKTRACE : 0) |
                    (module_offset ? KSYMRES_RESOLVE_LOCATE : 0),
                (format == "ps" ? KSYMRES_FORMAT_NAME_ONLY : 0) |
                    (module_offset ? KSYMRES_FORMAT_MODULE_OFFSET : 0),
                strip_tags};
    }
};

} // namespace ksr::tool
