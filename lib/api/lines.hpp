// SPDX-License-Identifier: MIT
//
// For the tools, which link the library statically.
#pragma once

#include "lines/notices.hpp"

#include <string>

namespace ksr {

// That of the options, or else of a vmlinux among the paths. Empty if neither tells.
std::string release_of(ksymres_lines *lines);

// The path of the core kernel's debug file. Empty if there is none, or only its index.
std::string kernel_debug_file(ksymres_lines *lines, const char *build_id = nullptr);

// From now on no debuginfod server is asked.
void forbid_downloads(ksymres_lines *lines);

void set_notice_style(ksymres_lines *lines, const NoticeStyle &style);

} // namespace ksr
