// SPDX-License-Identifier: MIT
//
// What to tell someone who gave something else where a number belongs.
#pragma once

#include <string_view>

namespace ksr::tool {

constexpr const char *name_advice = "for the address of a name, use: ksymres lookup NAME";

// Null unless the word is a frame or a source line.
inline const char *advise_on_place(std::string_view word) {
    if (word.find("+0x") != word.npos)
        return "it has a name already; for its source line, use: ksymres decode FRAME; for its "
               "address: ksymres lookup FRAME";
    if (word.find(".c:") != word.npos || word.find(".h:") != word.npos)
        return "for the code of a source line, use: ksymres lookup FILE:LINE";
    return nullptr;
}

} // namespace ksr::tool
