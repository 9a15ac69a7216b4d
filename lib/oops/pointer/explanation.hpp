// SPDX-License-Identifier: MIT
#pragma once

#include "base/hex.hpp"

#include <ksymres/explain.h>
#include <optional>
#include <vector>

namespace ksr {

struct Detail {
    const char *key;
    std::string text; // empty for a count
    uint64_t number = 0;
};

// What one value is. explain.h lists the details of each kind.
struct Explanation {
    ksymres_kind kind = KSYMRES_KIND_UNKNOWN;
    std::string description;
    // To follow the description, unless the value is known to have been used as an address.
    std::string as_number;
    std::vector<Detail> details;
    bool is_guess = false;
    bool depends_on_paging = false; // knowing the size of addresses would give a better answer

    // Empty text is left out.
    void add_text(const char *key, std::string_view text) {
        if (!text.empty())
            details.push_back({key, std::string(text)});
    }
    void add_count(const char *key, uint64_t count) { details.push_back({key, "", count}); }
    void add_address(const char *key, uint64_t address) {
        details.push_back({key, hex(address), address});
    }
};

// Nothing if the value is not of the kind that was sought.
using Finding = std::optional<Explanation>;

} // namespace ksr
