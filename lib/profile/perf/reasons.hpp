// SPDX-License-Identifier: MIT
#pragma once

#include <map>
#include <set>
#include <string>

namespace ksr {

// Why frames have no name, and what to do about it.
class Reasons {
public:
    // The subject is the file, module or program that it concerns, if there is one.
    void add(const std::string &reason, const std::string &subject = {}) {
        subjects_[reason].insert(subject);
    }
    // An indented line for each, with a newline before it. A few subjects replace the {} in it.
    std::string text() const;

private:
    std::map<std::string, std::set<std::string>> subjects_;
};

} // namespace ksr
