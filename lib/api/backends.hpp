// SPDX-License-Identifier: MIT
#pragma once

#include <ksymres/ksymres.h>

namespace ksr {

// What a backend can be opened on. It is all false for a value that is no backend.
struct BackendUse {
    bool running_kernel = false;
    bool file = false;
    bool slide = false;
};

inline BackendUse use_of(uint32_t backend) {
    switch (backend) {
    case KSYMRES_BACKEND_AUTO:
    case KSYMRES_BACKEND_MODULE:
    case KSYMRES_BACKEND_NETLINK:
    case KSYMRES_BACKEND_BPF:
        return {.running_kernel = true};
    case KSYMRES_BACKEND_KALLSYMS:
        return {.running_kernel = true, .file = true, .slide = true};
    case KSYMRES_BACKEND_VMLINUX:
        return {.file = true, .slide = true};
    case KSYMRES_BACKEND_SNAPSHOT:
    case KSYMRES_BACKEND_VMCORE:
        return {.file = true};
    default:
        return {};
    }
}

} // namespace ksr
