// SPDX-License-Identifier: MIT
#include "base/number.hpp"
#include "oops/arch/oops_format.hpp"

#include <algorithm>
#include <array>
#include <capstone/capstone.h>

namespace ksr {
namespace {
namespace arm64 {

using namespace std::string_view_literals;

constexpr std::array fault_labels{" at virtual address "sv};

// A program's counter is a bare number.
bool is_in_kernel(std::string_view rest) {
    return !rest.starts_with("0000");
}

bool is_register(std::string_view name) {
    return name == "sp" ||
           (name.starts_with('x') && parse_number(name.substr(1)).value_or(99) < 31);
}

std::optional<Reference> reference(const Instruction &instruction) {
    static constexpr std::array branches{"b"sv,   "bl"sv,   "cbz"sv, "cbnz"sv,
                                         "tbz"sv, "tbnz"sv, "adr"sv};
    const std::string_view name = instruction.mnemonic, operands = instruction.operands;
    const bool is_literal = name.starts_with("ldr") && operands.find('[') == operands.npos;
    if (name != "adrp" && !is_literal && !name.starts_with("b.") &&
        std::ranges::count(branches, name) == 0)
        return std::nullopt;
    const size_t start = operands.rfind('#');
    const auto target =
        start == operands.npos ? std::nullopt : parse_hex(operands.substr(start + 1));
    if (!target)
        return std::nullopt;
    return Reference{name == "adrp" ? Reference::page : Reference::branch, *target, start};
}

} // namespace arm64
} // namespace

// Its instructions hold no absolute address, so they cannot show the slide.
const OopsFormat arm64_dialect{.target = {Architecture::arm, 8},
                               .counter_label = "pc : ",
                               .is_in_kernel = arm64::is_in_kernel,
                               .is_register = arm64::is_register,
                               .fault_labels = arm64::fault_labels,
                               .code_unit = 4,
                               .longest_instruction = 4,
                               .capstone_architecture = CS_ARCH_ARM64,
                               .capstone_mode = CS_MODE_ARM,
                               .reference = arm64::reference};

} // namespace ksr
