// SPDX-License-Identifier: MIT
#pragma once

#include <map>
#include <set>
#include <string>

namespace ksr {

// What names in a profile rest on, though nothing shows it.
class Assumptions {
public:
    enum Kind { program_stayed, module_stayed, same_build, same_file };

    void add(Kind kind, const std::string &subject) { subjects_[kind].insert(subject); }
    // One warning for each kind, with the way to do without it.
    void report() const;

private:
    std::map<Kind, std::set<std::string>> subjects_;
};

} // namespace ksr
