// SPDX-License-Identifier: MIT
#pragma once

#include "core/symbol_source.hpp"

namespace ksr {

struct LiveOptions {
    ksymres_backend backend;
    bool may_attach;
    bool may_lose_privilege;
    bool wants_guesses; // some take a reading of /proc/kallsyms, and are made only on request
};

// The running kernel, through the chosen backend or, for AUTO, the first that works.
std::unique_ptr<SymbolSource> open_live_source(const LiveOptions &options);

} // namespace ksr
