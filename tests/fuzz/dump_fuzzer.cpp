// SPDX-License-Identifier: MIT
#include "fuzz/exercise.hpp"
#include "saved/dump/dump.hpp"

#include <sys/mman.h>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const ksr::Fd file(memfd_create("dump", MFD_CLOEXEC));
    fuzz::check(ksr::write_all(file, {reinterpret_cast<const char *>(data), size}));
    return fuzz::read_and_exercise([&] {
        ksr::Dump dump("/proc/self/fd/" + std::to_string(file.get()));
        try {
            fuzz::check(dump.log().find('\0') == std::string::npos);
        } catch (const ksr::Error &) {
        }
        return dump.map();
    });
}
