// SPDX-License-Identifier: MIT
#pragma once

#include <ksymres/probes.h>
#include <string_view>

namespace ksr {

struct Verdict {
    ksymres_verdict value = KSYMRES_VERDICT_YES;
    std::string_view reason; // empty for a plain yes

    static constexpr Verdict no(std::string_view reason) { return {KSYMRES_VERDICT_NO, reason}; }
    static constexpr Verdict unknown(std::string_view reason) {
        return {KSYMRES_VERDICT_UNKNOWN, reason};
    }

    bool is_yes() const { return value == KSYMRES_VERDICT_YES; }
    bool is_no() const { return value == KSYMRES_VERDICT_NO; }
};

// The verdict when two conditions must hold. One that fails outweighs one that is not known.
inline Verdict both(Verdict first, Verdict second) {
    return first.is_no() || second.is_yes() || (!first.is_yes() && !second.is_no()) ? first
                                                                                    : second;
}

} // namespace ksr
