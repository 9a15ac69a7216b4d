// SPDX-License-Identifier: MIT
#include "base/decompress.hpp"
#include "fuzz/exercise.hpp"
#include "saved/kallsyms/kallsyms_text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz::read_and_exercise([&] {
        return ksr::parse_symbol_file(ksr::decompress({data, data + size}, 1 << 16, "input"),
                                      "input", size % 2 * 0x200000);
    });
}
