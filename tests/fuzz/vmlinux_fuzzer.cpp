// SPDX-License-Identifier: MIT
#include "fuzz/exercise.hpp"
#include "saved/image/kernel_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz::read_and_exercise([&] {
        return ksr::read_kernel_file({ksr::Bytes::from({data, data + size}), "input"}, 0);
    });
}
