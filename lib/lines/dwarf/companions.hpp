// SPDX-License-Identifier: MIT
//
// Finds the files that hold a part of another file's DWARF. Errors name the one that is missing.
#pragma once

#include "lines/dwarf/dwarf_file.hpp"

namespace ksr::dwarf {

// The one that .gnu_debugaltlink or .debug_sup names, if the file has either.
std::optional<Content> find_dwz_file(const ElfFile &file, const Download &download);

// A copy of a .dwo file that nobody else can change.
Fd copy_dwo_file(const std::string &beside, const std::string &build_folder,
                 const std::string &name);

} // namespace ksr::dwarf
