// SPDX-License-Identifier: MIT
#include "oops/decode/miss_summary.hpp"

#include "base/escape.hpp"
#include "base/failure.hpp"

#include <algorithm>

namespace ksr {

void MissSummary::add(std::string_view reason, std::string_view example, uint64_t count) {
    // A log of many boots can have a reason for each.
    constexpr size_t most_reasons = 12, longest_example = 80;
    auto known = std::ranges::find(reasons_, reason, &Reason::text);
    if (known == reasons_.end() && reasons_.size() >= most_reasons)
        known = std::ranges::find(reasons_, reason = "other reasons", &Reason::text);
    Reason &entry =
        known != reasons_.end() ? *known : reasons_.emplace_back(Reason{std::string(reason)});
    if (entry.count == 0)
        entry.example = example.substr(0, longest_example);
    entry.count += count;
}

void MissSummary::tell() {
    uint64_t total = 0;
    for (const Reason &reason : reasons_)
        total += reason.count;
    told_ = reasons_.size();
    if (total == 0)
        return;
    std::string text = std::to_string(total) + ' ' + (total == 1 ? one_ : many_);
    for (Reason &reason : reasons_) {
        if (reason.count == 0)
            continue;
        if (reason.count != total)
            text += "\n  " + std::to_string(reason.count);
        if (!reason.example.empty())
            text += (reason.count == 1 ? " (" : " (such as ") + printable(reason.example) + ')';
        text += ": " + printable(reason.text);
        reason.count = 0;
    }
    warn(text);
}

} // namespace ksr
