// SPDX-License-Identifier: MIT
#include "core/name_index.hpp"

namespace ksr {

NameIndex::NameIndex(const KernelMap &map, std::span<const std::string_view> names) {
    positions_.reserve(names.size());
    for (const std::string_view name : names)
        positions_.try_emplace(name);

    // A binary search costs about as much as hashing this many names.
    constexpr size_t rows_per_search = 32;
    for (const Image &image : map.images) {
        const SymbolTable &table = image.symbols;
        if (table.has_name_order() && positions_.size() * rows_per_search < table.size()) {
            for (auto &[name, found] : positions_)
                for (const uint32_t i : table.starting_with(name))
                    if (const std::string_view rest = table.name(i) + name.size();
                        rest.empty() || rest.starts_with(lto_suffix))
                        found.push_back({&image, i});
            continue;
        }
        for (const uint32_t i : table.starting_with("")) {
            const auto add = [&](std::string_view name) {
                if (const auto wanted = positions_.find(name); wanted != positions_.end())
                    wanted->second.push_back({&image, i});
            };
            const std::string_view name = table.name(i);
            add(name);
            for (size_t end = 0; (end = name.find(lto_suffix, end)) != name.npos; ++end)
                add(name.substr(0, end));
        }
    }
}

} // namespace ksr
