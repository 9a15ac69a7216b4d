// SPDX-License-Identifier: MIT
#pragma once

#include "base/content.hpp"

#include <ksymres/ksymres.h>

namespace ksr {

// The backend that reads this file, by its first bytes, which may be compressed. AUTO if they do
// not tell, as for a bare kernel image or a file that is none of ours.
ksymres_backend kind_of_file(const Content &content);
// The same without reading from a pipe, which would lose its content. AUTO on any failure.
ksymres_backend kind_of_regular_file(const std::string &path);

} // namespace ksr
