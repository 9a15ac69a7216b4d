// SPDX-License-Identifier: MIT
#include "kernel/data_rule.hpp"

namespace ksr {

DataRule probe_data_rule(Image module, const KernelSize &kernel_size) {
    // %pS of a name past the kernel's limit writes outside its buffer: see docs/security.md.
    constexpr size_t longest_safe_name = 127;
    for (const Range region : module.extents) {
        const uint64_t last = region.end() - 1;
        module.data_rule = DataRule::own_region;
        const Answer newer = module.find(last, region);
        module.data_rule = DataRule::whole_module;
        const Answer older = module.find(last, region);
        if (newer.size == older.size || older.name.size() > longest_safe_name)
            continue;
        const std::optional<uint64_t> size = kernel_size(last);
        if (size == newer.size || size == older.size)
            return size == newer.size ? DataRule::own_region : DataRule::whole_module;
    }
    return DataRule::unknown;
}

} // namespace ksr
