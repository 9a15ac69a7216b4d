// SPDX-License-Identifier: MIT
#include "kernel/data_rule.hpp"

#include "base/number.hpp"

#include <array>

namespace ksr {

// 0e9f090a4e9b ("module/kallsyms: fix nextval for data symbol lookup") and its backports.
DataRule data_rule_of(std::string_view release) {
    using Version = std::array<uint64_t, 3>;
    constexpr Version mainline{7, 3, 0};
    constexpr std::array<Version, 4> backports{{{6, 6, 163}, {6, 12, 117}, {6, 18, 50}, {7, 2, 4}}};
    constexpr Version last_series_that_had_ended{7, 0, UINT64_MAX};

    Version version{};
    for (uint64_t &part : version) {
        part = take_number(release).value_or(0);
        release.remove_prefix(release.starts_with('.') ? 1 : 0);
    }
    if (version >= mainline)
        return DataRule::own_region;
    // Ubuntu, Red Hat and SUSE keep the third number at zero, whatever they backport.
    if (version[2] == 0)
        return DataRule::unknown;
    for (const Version &first : backports)
        if (version[0] == first[0] && version[1] == first[1])
            return version >= first ? DataRule::own_region : DataRule::whole_module;
    return version <= last_series_that_had_ended ? DataRule::whole_module : DataRule::unknown;
}

} // namespace ksr
