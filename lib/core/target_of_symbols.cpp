// SPDX-License-Identifier: MIT
#include "core/target_of_symbols.hpp"

#include <array>

namespace ksr {
namespace {

struct Landmark {
    std::string_view symbol;
    std::string_view machine;
};

constexpr std::array landmarks{
    Landmark{"secondary_startup_64", "x86_64"},
    Landmark{"startup_32_smp", "i686"},
    Landmark{"el1h_64_sync", "aarch64"},
    Landmark{"el1_sync", "aarch64"},
    Landmark{"__dabt_svc", "arm"},
    Landmark{"machine_check_exception", "ppc64le"},
    Landmark{"do_trap_ecall_s", "riscv64"},
    Landmark{"pgm_check_handler", "s390x"},
    Landmark{"handle_adel", "mips64"},
    Landmark{"handle_ale", "loongarch64"},
};

} // namespace

Target target_of_symbols(const SymbolTable &core, uint64_t text_start) {
    for (size_t i = core.absolute_count(); i < core.size(); ++i) {
        const std::string_view name = core.name(i);
        for (const auto &[symbol, machine] : landmarks) {
            if (name != symbol)
                continue;
            Target target = Target::of_machine(machine, text_start);
            if (target.architecture != Architecture::s390 && core.address(i) >> 32 == 0)
                target.word_size = 4;
            return target;
        }
    }
    return Target::of_text_start(text_start);
}

} // namespace ksr
