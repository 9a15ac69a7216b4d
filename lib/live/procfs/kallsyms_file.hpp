// SPDX-License-Identifier: MIT
#pragma once

#include "base/file.hpp"

#include <cstdint>

namespace ksr {

// The text of /proc/kallsyms, with the rights of whoever opened it.
class KallsymsFile {
public:
    static constexpr const char *path = "/proc/kallsyms";

    // Reads only as far as _stext, which shows whether addresses are hidden. EPERM if they are.
    KallsymsFile();

    uint64_t text_start() const { return text_start_; }
    // The kernel walks its list of BPF code from the start for each line, which takes seconds with
    // thousands of programs. Without them, the text ends before the first.
    std::string read(bool with_bpf = true);

private:
    bool read_page();

    Fd file_;
    std::string text_;
    uint64_t text_start_ = 0;
};

} // namespace ksr
