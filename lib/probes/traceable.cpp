// SPDX-License-Identifier: MIT
#include "probes/traceable.hpp"

#include "base/failure.hpp"

namespace ksr {

TraceableFunctions::TraceableFunctions(const Symbolizer &symbolizer)
    : symbolizer_(symbolizer), kernel_(symbolizer), sites_(kernel_) {
    if (!sites_.failure().empty())
        throw Failure(exit_no_source, "--traceable: " + sites_.failure());
}

bool TraceableFunctions::contains(const ksymres_symbol &symbol) try {
    if (!symbol.name)
        return false;
    if (!sites_.have_addresses())
        return sites_.times_listed(symbol.name, symbol.module ? symbol.module : "") != 0;
    const uint64_t start = symbol.address - symbol.offset;
    const std::optional<FtraceRecord> site =
        sites_.first_in({start, symbol.flags & KSYMRES_SYMBOL_NO_SIZE ? page_size : symbol.size});
    if (!site || site->disabled)
        return false;
    // The kernel makes each line of its list by naming a site.
    const Symbol listed = symbolizer_.resolve(site->address);
    return listed.name && listed.address - listed.offset == start &&
           std::string_view(listed.name) == symbol.name;
} catch (const TornRead &) {
    return false; // its module has just been unloaded
}

} // namespace ksr
