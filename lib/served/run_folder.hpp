// SPDX-License-Identifier: MIT
#pragma once

#include "base/fd.hpp"

#include <optional>
#include <string>

namespace ksr {

// /run/ksymres. Its files hold this boot's addresses, so it is root's alone.
class RunFolder {
public:
    // Makes it if need be. Throws if the caller is not root, or if anyone else could get in.
    RunFolder();

    // Throws what making it and writing in it would, but changes nothing.
    static void require_usable();

    // Does nothing unless the caller may. Spares the files whose names start with `kept` and a dot.
    static void remove_all_but(std::string_view kept);

    static std::string path_of(std::string_view name);

    // There is one writer at a time. The lock lasts as long as this object. EBUSY if another
    // process has it, and ENOSPC if writing could leave other programs short of room in /run.
    void begin_writing() const;

    // For small files. Readers see the old content or the whole new one.
    std::optional<std::string> load(std::string_view name) const;
    void store(std::string_view name, std::string_view content) const;

    // An empty file, which publish() gives its name. It replaces what a killed writer has left.
    Fd create_unfinished(std::string_view name) const;
    void publish(std::string_view name) const;
    void remove_unfinished(std::string_view name) const noexcept;

private:
    Fd folder_;
};

} // namespace ksr
