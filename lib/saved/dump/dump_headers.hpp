// SPDX-License-Identifier: MIT
//
// libkdumpfile trusts the sizes in a dump's headers, crashes on wrong ones, and reads zeros past
// the end of the file. So they are checked here first.
#pragma once

#include "base/content.hpp"

namespace ksr {

[[noreturn]] void refuse_dump(const std::string &path, const std::string &problem);

// EBADMSG unless all that the headers describe lies in the file, and VMCOREINFO's numbers are
// possible. Returns the size of a compressed dump's blocks, or zero for an ELF one.
uint32_t check_dump_headers(const Content &dump);

} // namespace ksr
