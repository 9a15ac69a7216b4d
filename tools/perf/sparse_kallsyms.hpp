// SPDX-License-Identifier: MIT
#pragma once

#include "perf/recording.hpp"
#include "text/output.hpp"

#include <ksymres/ksymres.hpp>

namespace tool {

// Writes the few kallsyms lines with which perf names the recording's addresses as it would with
// all of them. It is a Failure if the symbols are those of another boot.
void put_sparse_kallsyms(Output &output, const Recording &recording,
                         const ksymrespp::Resolver &symbols);

} // namespace tool
