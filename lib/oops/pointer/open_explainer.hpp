// SPDX-License-Identifier: MIT
#pragma once

#include "oops/pointer/explainer.hpp"
#include "source/symbolizer.hpp"

namespace ksr {

// As ksymres_explainer_open(). Either may be null; the symbolizer must outlive the result.
Explainer open_explainer(const Symbolizer *symbolizer, const char *machine);

} // namespace ksr
