// SPDX-License-Identifier: MIT
#pragma once

#include "base/byte_order.hpp"
#include <bit>
#include <cstdint>
#include <string_view>

namespace ksr {

enum class Architecture : uint8_t {
    unknown,
    x86,
    arm,
    powerpc,
    riscv,
    s390,
    mips,
    loongarch,
};

// The kernel that a question is about. It comes from that kernel's symbols or text, never from the
// machine that ksymres was built for.
struct Target {
    Architecture architecture = Architecture::unknown;
    uint8_t word_size = 8; // with the architecture, this tells arm64 from arm
    std::endian byte_order = std::endian::little;
    uint64_t text_start = 0; // zero if it is not known

    // From a name as `uname -m` prints it.
    static Target of_machine(std::string_view machine, uint64_t text_start = 0);
    // From an ELF header's e_machine, EI_CLASS and EI_DATA.
    static Target of_elf(unsigned machine, unsigned elf_class, unsigned data,
                         uint64_t text_start = 0);
    // All that a list of symbols shows.
    static Target of_text_start(uint64_t text_start);

    bool is(Architecture wanted, unsigned bytes) const {
        return architecture == wanted && word_size == bytes;
    }

    // False for what must be a user's address, a hash or a count.
    bool may_be_kernel(uint64_t address) const {
        if (word_size == 4)
            return address >> 32 == 0 && address >= (text_start & 0xc0000000) / 2 && address != 0;
        // s390 gives the kernel an address space of its own.
        return architecture == Architecture::s390 ? address != 0 : address >> 63 != 0;
    }
};

// A pointer or a long of that kernel.
inline uint64_t load_word(const char *bytes, const Target &target) {
    return target.word_size == 4 ? load_in_order<uint32_t>(bytes, target.byte_order)
                                 : load_in_order<uint64_t>(bytes, target.byte_order);
}

} // namespace ksr
