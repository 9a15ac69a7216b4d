// SPDX-License-Identifier: MIT
#include "base/number.hpp"
#include "base/words.hpp"
#include "oops/arch/oops_format.hpp"

#include <algorithm>
#include <array>
#include <capstone/capstone.h>

namespace ksr {
namespace {
namespace arm64_oops {

using namespace words;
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

// swapper pgtable: 4k pages, 48-bit VAs, pgdp=...
unsigned virtual_bits(std::string_view line) {
    const size_t end = line.find("-bit VAs");
    line = line.substr(0, end == npos ? 0 : end);
    const uint64_t bits = parse_number(take_back(line, is_digit)).value_or(0);
    return bits >= 36 && bits <= 52 ? bits : 0;
}

// The atomics of Armv8.1, which capstone 4 does not know: ldadd and its like, swp, cas and casp.
std::optional<Instruction> special_instruction(std::string_view bytes) {
    static constexpr std::array operations{"add",  "clr",  "eor",  "set",
                                           "smax", "smin", "umax", "umin"};
    const auto word = load_in_order<uint32_t>(bytes.data(), std::endian::little);
    const auto bit = [&](unsigned number) { return (word >> number & 1) != 0; };
    const unsigned size = word >> 30, source = word >> 16 & 31, base = word >> 5 & 31,
                   result = word & 31, operation = word >> 12 & 15;
    const bool is_update = (word & 0x3f200c00) == 0x38200000 && operation <= 8;
    const bool is_cas = (word & 0x3fa07c00) == 0x08a07c00;
    const bool is_pair = (word & 0xbfa17c01) == 0x08207c00;
    if (!is_update && !is_cas && !is_pair)
        return std::nullopt;

    const bool acquires = bit(is_update ? 23 : 22), releases = bit(is_update ? 22 : 15);
    const bool only_stores = is_update && operation != 8 && result == 31 && !acquires;
    const auto registers = [&](unsigned first) {
        std::string names;
        for (unsigned number = first; number <= first + is_pair; ++number)
            names += ((is_pair ? bit(30) : size == 3) ? "x" : "w") +
                     (number == 31 ? "zr" : std::to_string(number)) + ", ";
        return names;
    };
    std::string name = !is_update ? is_pair ? "casp" : "cas"
                       : operation == 8
                           ? "swp"
                           : std::string(only_stores ? "st" : "ld") + operations[operation];
    name.append(acquires ? "a" : "").append(releases ? "l" : "");
    name += is_pair || size > 1 ? "" : size == 0 ? "b" : "h";
    return Instruction{0, std::string(bytes.substr(0, 4)), name,
                       registers(source) + (only_stores ? "" : registers(result)) +
                           (base == 31 ? "[sp]" : "[x" + std::to_string(base) + ']')};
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

// [x0], [x0, #-8] or [x0, x1, lsl #3]
std::vector<MemoryOperand> memory_operands(const Instruction &instruction) {
    std::string_view rest = instruction.operands;
    take_until(rest, '[');
    MemoryOperand operand{std::string(take(rest, is_word))};
    if (skip(rest, ", #")) {
        const bool is_negative = skip(rest, "-");
        const uint64_t number = parse_hex(take(rest, is_word)).value_or(0);
        operand.displacement = is_negative ? -number : number;
    } else if (skip(rest, ", ")) {
        operand.index = take(rest, is_word);
        operand.scale <<= skip(rest, ", lsl #") ? take_number(rest).value_or(0) % 8 : 0;
    }
    return rest.starts_with(']') ? std::vector{operand} : std::vector<MemoryOperand>();
}

std::optional<CallInstruction> call_at_end(std::string_view bytes) {
    const auto word = load_in_order<uint32_t>(&bytes[bytes.size() - 4], std::endian::little);
    if (word >> 26 == 0x25) // bl
        return CallInstruction{(static_cast<int32_t>(word << 6) >> 4) - 4};
    // blr, with or without pointer authentication
    return (word & 0xfefff000) == 0xd63f0000 ? std::optional(CallInstruction{}) : std::nullopt;
}

} // namespace arm64_oops
} // namespace

// Its instructions hold no absolute address, so they cannot show the slide.
const Registered<OopsFormat> arm64_format({.target = {Architecture::arm, 8},
                                           .counter_label = "pc : ",
                                           .is_in_kernel = arm64_oops::is_in_kernel,
                                           .is_register = arm64_oops::is_register,
                                           .fault_labels = arm64_oops::fault_labels,
                                           .virtual_bits = arm64_oops::virtual_bits,
                                           .code_unit = 4,
                                           .longest_instruction = 4,
                                           .capstone_architecture = CS_ARCH_ARM64,
                                           .capstone_mode = CS_MODE_ARM,
                                           .special_instruction = arm64_oops::special_instruction,
                                           .reference = arm64_oops::reference,
                                           .memory_operands = arm64_oops::memory_operands,
                                           .call_at_end = arm64_oops::call_at_end});

} // namespace ksr
