// SPDX-License-Identifier: MIT
//
// A recording holds no boot ID, so its kernel's release, build ID and address stand in for one.
#pragma once

#include "oops/boot/boot.hpp"
#include "profile/perf/recording.hpp"
#include "source/symbolizer.hpp"

namespace ksr {

// These throw a Failure that names the difference and the cure.
[[noreturn]] void refuse_other_boot(const std::string &difference);
void require_same_kernel(const Recording &recording, const ksymres_kernel &kernel);
// `actual` is where the symbols have the recording's reference symbol, or zero.
void require_same_address(const Recording &recording, uint64_t actual);

// A list of symbols shows neither release nor build ID, and without KASLR every kernel starts at
// one address. But perf ends the kernel's mapping at a symbol, or beyond the kernel.
void require_same_end(const Recording &recording, const Symbolizer &symbols);

// The core kernel is the module with no name. `actual` may be null.
BuildMatch compare_builds(const Recording &recording, const std::string &module,
                          const char *actual);
void require_same_build(const Recording &recording, const std::string &module, const char *actual);

} // namespace ksr
