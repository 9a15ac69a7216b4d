// SPDX-License-Identifier: MIT
#pragma once

#include "oops/arch/oops_format.hpp"
#include "oops/boot/boot_matcher.hpp"
#include "saved/image/kernel_file.hpp"

namespace ksr {

// A place in the code, as a frame gives it. The function is empty if it is not known.
struct FunctionOffset {
    std::string function;
    std::string module;
    uint64_t offset = 0;
    uint64_t size = 0; // zero if it is not known
};

// Nothing unless exactly one function has that name and size.
std::optional<uint64_t> address_of(const FunctionOffset &place, const Symbolizer &symbols);

// A vmlinux or boot image, with the addresses that it was linked at and the code that it shipped.
class KernelCode {
public:
    KernelCode(const std::string &path, bool gives_guesses);

    const Symbolizer symbols;
    BootMatcher matcher{symbols, false};

    // The KASLR slide that an absolute address on a Code: line shows, if there is one. The format
    // must have slide_from_code.
    std::optional<uint64_t> slide_in(const Code &code, const FunctionOffset &trap,
                                     const OopsFormat &format);
    // Whether a call ends there. Nothing if the code cannot be read.
    std::optional<bool> follows_call(const FunctionOffset &place);

private:
    std::string read(uint64_t address, size_t size);

    std::optional<KernelBytes> bytes_; // unpacked when first needed
};

} // namespace ksr
