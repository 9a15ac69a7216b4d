// SPDX-License-Identifier: MIT
//
// The snapshot of one moment, which is format version 1. docs/snapshots.md specifies it.
#pragma once

#include "core/kernel_map.hpp"

namespace ksr {

bool is_snapshot(std::string_view content);

std::string serialize_snapshot(const KernelMap &map);

// EBADMSG if it is damaged, cut short or of a newer version. The path is for messages.
KernelMap parse_snapshot(const Bytes &content, const std::string &path);

// A map that names the symbols at these addresses as the whole one does, and nothing else.
KernelMap keep_hits(const KernelMap &map, std::span<const uint64_t> hits);

} // namespace ksr
