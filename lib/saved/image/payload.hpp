// SPDX-License-Identifier: MIT
//
// The compressed kernel inside a boot image. These throw EFBIG past boot_image_limit.
#pragma once

#include "core/answer.hpp"
#include "saved/image/boot_image.hpp"

namespace ksr {

// The lzma format has no magic bytes. Its header starts with settings, which firmware tunes.
bool has_lzma_header(std::string_view start);

// A payload that is not compressed comes back as it is. EBADMSG if it is damaged.
Bytes unpack_payload(const Content &content, Range payload, Wanted wanted);

// For a program that unpacks the kernel, and whose header does not say where that is.
std::optional<Bytes> find_payload(std::string_view program, const std::string &path);

} // namespace ksr
