// SPDX-License-Identifier: MIT
#include "live/kernel_features.hpp"

#include "base/error.hpp"
#include "kernel/btf.hpp"

namespace ksr {

bool modules_are_contiguous() {
    static const bool contiguous = [] {
        try {
            const Btf btf(Bytes::from(read_file("/sys/kernel/btf/vmlinux", 256 << 20)));
            return btf.member("module", "core_layout").has_value();
        } catch (const Error &) {
            return false;
        }
    }();
    return contiguous;
}

} // namespace ksr
