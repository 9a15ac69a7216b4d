// SPDX-License-Identifier: MIT
//
// Disposable files that save work. No failure here is ever the caller's failure.
#pragma once

#include "base/paged_bytes.hpp"

namespace ksr {

// The content as it was stored, aligned to 8 bytes, if the file is whole, belongs to the caller or
// root, and nobody else can write it. A name is HEX.symbolsN, HEX.linesN or HEX.kernelN, where N
// changes whenever the content's format does.
std::optional<Bytes> load_cached(const std::string &name);

// The same, but each page is read and checked when it is needed. A bad one throws FileChanged.
std::optional<PagedBytes> open_cached(const std::string &name);

// The first call also removes what has not been read for 90 days, and what killed writers left.
bool store_cached(const std::string &name, std::string content);

} // namespace ksr
