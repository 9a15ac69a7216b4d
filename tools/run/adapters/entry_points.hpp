// SPDX-License-Identifier: MIT
//
// The members of Adapters, which describes them. Their state is never destroyed: a tool may still
// ask for a name from its last exit handler.
#pragma once

#include "run/adapters.hpp"

namespace preload {

void replace_with_copy(ksr::ServedFile file, int fd);

Reply bcc_address(uint64_t address, BccSymbol *symbol);
Reply bcc_name(const char *name, uint64_t *address);

const char *adopt_trace(tep_handle *trace, const char *kallsyms);
const char *trace_function(tep_handle *trace, uint64_t *address, const char **module);
char *trace_text(tep_handle *trace);
void forget_trace(tep_handle *trace);

} // namespace preload
