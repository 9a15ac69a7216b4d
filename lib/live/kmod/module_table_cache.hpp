// SPDX-License-Identifier: MIT
#pragma once

#include "core/kernel_map.hpp"

#include <map>

namespace ksr {

// Copies of the tables of modules that are asked about often. The kernel scans a module's whole
// table for each address.
class ModuleTableCache {
public:
    bool empty() const { return tables_by_text_.empty() && worth_copying_.empty(); }
    void clear_if_changed(uint64_t generation);

    void count(std::span<const Answer> answers);
    std::vector<std::string> take_worth_copying();

    // Keeps it only if the module has finished loading.
    void add(const Image &image);
    const Image *table_of(const Module &module) const;

    // Text only, which every kernel names by the same rule.
    std::optional<Answer> find(uint64_t address) const;

private:
    uint64_t generation_ = 0;
    std::map<uint64_t, Image> tables_by_text_;
    std::map<std::string, size_t, std::less<>> lookups_;
    std::vector<std::string> worth_copying_;
};

} // namespace ksr
