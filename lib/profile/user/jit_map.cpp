// SPDX-License-Identifier: MIT
#include "profile/user/jit_map.hpp"

#include "base/number.hpp"
#include "base/words.hpp"

#include <map>
#include <tuple>

namespace ksr {

JitMap::JitMap(std::string_view text) {
    // A compiler may list all its code again and again. Only the last mention is kept.
    using Entry = std::tuple<uint64_t, uint64_t, std::string_view>;
    std::vector<Entry> entries;
    std::map<Entry, size_t> last_mentions;
    while (!text.empty()) {
        std::string_view line = take_until(text, '\n');
        const std::optional<uint64_t> start = parse_hex(words::take_word(line));
        const std::optional<uint64_t> size = parse_hex(words::take_word(line));
        if (start && size) {
            entries.emplace_back(*start, *size, words::trim(line));
            last_mentions[entries.back()] = entries.size() - 1;
        }
    }
    for (size_t i = 0; i < entries.size(); ++i) {
        if (const auto &[start, size, name] = entries[i]; last_mentions[entries[i]] == i) {
            lines_.add({start, size}, names_.size(), names_.size());
            names_.emplace_back(name);
        }
    }
    lines_.finish();
}

JitMap::Found JitMap::at(uint64_t address) const {
    const uint32_t latest = lines_.at(address);
    if (latest == RangeHistory::nothing)
        return {};
    for (uint32_t line = latest; line != RangeHistory::nothing;
         line = line == 0 ? RangeHistory::nothing : lines_.at(address, line - 1))
        if (names_[line] != names_[latest])
            return {names_[latest], true};
    return {names_[latest]};
}

} // namespace ksr
