// SPDX-License-Identifier: MIT
#pragma once

#include "core/name_index.hpp"

namespace ksr {

// A search by name: NAME, MODULE:NAME or vmlinux:NAME, with globs.
class Pattern {
public:
    explicit Pattern(std::string_view text);

    Scope scope() const;

    // Nothing if the name is a glob.
    std::optional<std::string_view> exact_name() const;

    // Stops at the first visit that returns other than zero, and returns that. The index is null,
    // or has the exact name.
    int visit_matches(const KernelMap &map, const NameIndex *index,
                      const std::function<int(const ksymres_entry &)> &visit) const;

private:
    bool wants(const std::string &module) const;

    std::string module_ = "*";
    std::string name_;
    std::string prefix_; // the part of the name before any wildcard
};

} // namespace ksr
