// SPDX-License-Identifier: MIT
#pragma once

#include "core/symbol_source.hpp"

namespace ksr {

struct SourceRequest {
    ksymres_backend backend = KSYMRES_BACKEND_AUTO;
    std::optional<std::string> path; // nothing for the running kernel
    uint64_t slide = 0;
    uint64_t flags = 0; // KSYMRES_OPEN_*
    // Gets a message about the first address that is unknown for each reason.
    std::function<void(std::string_view)> on_reason;
    // A file that is plainly of another kind is read as that kind, and not refused. The backend
    // then serves only for a file that does not show its kind.
    bool takes_any_kind = false;
};

// The one way to a source of symbols. With a path and AUTO, it tells the file's kind. EINVAL if
// the request contradicts itself.
std::unique_ptr<SymbolSource> open_source(const SourceRequest &request);

// As ksymres_backend_name().
const char *backend_name(unsigned backend);

} // namespace ksr
