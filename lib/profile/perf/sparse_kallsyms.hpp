// SPDX-License-Identifier: MIT
#pragma once

#include "base/output.hpp"
#include "profile/perf/recording.hpp"

#include "source/symbolizer.hpp"

namespace ksr {

// Writes the few kallsyms lines with which perf names the recording's addresses as it would with
// all of them. It is a Failure if the symbols are those of another boot.
void put_sparse_kallsyms(Output &output, const Recording &recording,
                         std::span<const uint64_t> addresses, const Symbolizer &symbols);

} // namespace ksr
