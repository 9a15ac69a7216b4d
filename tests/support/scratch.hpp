// SPDX-License-Identifier: MIT
#pragma once

#include <string>

namespace test {

// An empty folder that is also the cache folder for as long as it exists.
class Scratch {
public:
    Scratch();
    Scratch(const Scratch &) = delete;
    Scratch &operator=(const Scratch &) = delete;
    ~Scratch();

    std::string path(const std::string &name = "") const { return folder_ + '/' + name; }
    // Returns the path.
    std::string write(const std::string &name, const std::string &content) const;

private:
    std::string folder_;
};

} // namespace test
