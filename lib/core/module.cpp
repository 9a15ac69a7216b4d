// SPDX-License-Identifier: MIT
#include "core/module.hpp"

namespace ksr {

const Region *Module::text() const {
    return !regions.empty() && regions[0].kind == KSYMRES_REGION_TEXT ? &regions[0] : nullptr;
}

const Region *Module::region_of(uint64_t address, const Symbol &symbol) const {
    const Region *nearest = nullptr;
    for (const Region &region : regions) {
        if (region.range.contains(address))
            return &region;
        if (region.range.start <= address &&
            (!nearest || region.range.start > nearest->range.start))
            nearest = &region;
    }
    if (!nearest || nearest->range.size != 0)
        return nullptr;
    // The kernel ends no symbol past the end of the text, so a size that covers the address puts
    // it in the text.
    const bool covered = symbol.offset <= symbol.size && static_cast<int64_t>(symbol.size) > 0;
    return complete || (nearest == text() && covered) ? nearest : nullptr;
}

} // namespace ksr
