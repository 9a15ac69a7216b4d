// SPDX-License-Identifier: MIT
#pragma once

#include "lines/finder.hpp"

namespace ksr {

// Tells of debug files that were not found. The whole story is told once. After that a miss gets
// one line, or none if it can only mean the same missing package, and after a few of those, none.
class MissingFiles {
public:
    MissingFiles(const Finder &finder, const Notices &notices)
        : finder_(finder), notices_(notices) {}

    // It replaces an earlier search for the same file, which may not have known the build ID.
    void add(Finder::Search search) {
        std::erase_if(failures_, [&](const Finder::Search &old) {
            return old.module == search.module &&
                   (old.build_id.empty() || old.build_id == search.build_id);
        });
        failures_.push_back(std::move(search));
    }
    // Of all that were added since the last call.
    void report();

private:
    std::string advise(std::span<const Finder::Search> failures) const;

    const Finder &finder_;
    Notices notices_;
    std::vector<Finder::Search> failures_;
    size_t reports_ = 0;
    bool misses_core_ = false;
};

} // namespace ksr
