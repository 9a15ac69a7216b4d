// SPDX-License-Identifier: MIT
//
// Turns the content of a user's file into a map. The path is for messages.
#pragma once

#include "core/symbol_source.hpp"

namespace ksr {

// kallsyms, System.map or nm's output, however it was saved.
KernelMap parse_symbol_file(std::string content, const std::string &path, uint64_t slide);

// The backend says which kind of file it is.
std::unique_ptr<SymbolSource> open_file_source(ksymres_backend backend, const std::string &path,
                                               uint64_t slide);

} // namespace ksr
