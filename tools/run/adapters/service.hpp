// SPDX-License-Identifier: MIT
//
// What the adapters share: the launcher's choice of backend, and a resolver.
#pragma once

#include "run/settings.hpp"
#include "run/shared/stats.hpp"

#include <ksymres/ksymres.hpp>

namespace preload {

ksymres_backend chosen_backend();

ksymrespp::Resolver open_resolver();

// Never closed, because tools keep the names that it gives.
const ksymrespp::Resolver &lasting_resolver();

} // namespace preload
