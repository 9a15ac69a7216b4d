// SPDX-License-Identifier: MIT
#pragma once

#include "profile/perf/recording.hpp"

namespace ksr {

// The functions of a module that is no longer loaded, from the file that a recording names or from
// perf's copy of it. The file must have the recorded build ID. perf often records none for modules;
// then it must have been in place since before this boot, and the recording be of this boot.
class ModuleFile {
public:
    ModuleFile(const Recording &recording, const LoadedCode &module, bool is_this_boot);

    // Whether a build ID, and not just the file's place and age, shows that it is the right one.
    bool is_confirmed() const { return is_confirmed_; }

    // Its name is null if the address is in no known function.
    Symbol symbol_at(uint64_t address) const;

private:
    struct Entry {
        uint64_t start;
        std::string name;
    };

    bool read(const Recording &recording, const std::string &path);

    const LoadedCode &module_;
    std::string build_id_;
    std::vector<Entry> functions_; // by their offset in .text
    uint64_t text_size_ = 0;
    bool is_confirmed_ = false;
};

} // namespace ksr
