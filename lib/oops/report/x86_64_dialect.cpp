// SPDX-License-Identifier: MIT
#include "base/byte_order.hpp"
#include "base/number.hpp"
#include "oops/arch/oops_format.hpp"

#include <algorithm>
#include <array>
#include <capstone/capstone.h>
#include <set>

namespace ksr {
namespace {
namespace x86_64 {

using namespace std::string_view_literals;

constexpr std::array fault_labels{"NULL pointer dereference, address: "sv,
                                  "page fault for address: "sv,
                                  "for non-canonical address "sv,
                                  "maybe for address "sv,
                                  "BUG: unable to handle kernel paging request at "sv,
                                  "BUG: unable to handle kernel NULL pointer dereference at "sv};

bool is_in_kernel(std::string_view rest) {
    // The last digit of the code segment holds the privilege level. Xen's is e030.
    return rest.size() > 4 && rest[4] == ':' && rest[3] == '0';
}

bool is_register(std::string_view name) {
    static constexpr std::array names{"RSP"sv, "RAX"sv, "RBX"sv, "RCX"sv, "RDX"sv, "RSI"sv,
                                      "RDI"sv, "RBP"sv, "R08"sv, "R09"sv, "R10"sv, "R11"sv,
                                      "R12"sv, "R13"sv, "R14"sv, "R15"sv};
    return std::ranges::count(names, name) != 0;
}

// Newer kernels warn with ud1, whose operands capstone 4 takes for the next instruction.
std::optional<Instruction> special_instruction(std::string_view bytes) {
    constexpr std::string_view warning = "\x67\x48\x0f\xb9\x3a";
    if (!bytes.starts_with(warning))
        return std::nullopt;
    return Instruction{0, std::string(warning), "ud1", "(%edx), %rdi"};
}

std::optional<uint64_t> take_signed(std::string_view &text) {
    const bool is_negative = text.starts_with('-');
    text.remove_prefix(is_negative);
    text.remove_prefix(text.starts_with("0x") ? 2 : 0);
    const auto number = take_number(text, 16);
    return number && is_negative ? -*number : number;
}

std::optional<Reference> reference(const Instruction &instruction) {
    const std::string_view name = instruction.mnemonic, operands = instruction.operands;
    if (name.ends_with("callq") || name.ends_with("call") || name.starts_with('j') ||
        name.starts_with("loop") || name.ends_with("jmp") || name == "xbegin")
        if (const auto target = parse_hex(operands))
            return Reference{Reference::branch, *target};
    // What is relative to %gs is a per-CPU variable, whose symbol does not move with the code.
    if (const size_t end = operands.find("(%rip)"); end != operands.npos) {
        std::string_view distance = operands.substr(operands.find_last_of(" *", end) + 1);
        if (const auto number = take_signed(distance); number && distance.starts_with('('))
            return Reference{Reference::data,
                             instruction.address + instruction.bytes.size() + *number};
        return std::nullopt;
    }
    if (std::string_view text = operands; text.starts_with('$')) {
        text.remove_prefix(1);
        if (const auto number = take_signed(text); number && *number >> 31 == UINT64_MAX >> 31)
            return Reference{Reference::absolute, *number};
    }
    return std::nullopt;
}

// The boot code adds the slide to each absolute address, and before Linux 6.15 subtracts it from
// each distance to a per-CPU variable.
std::optional<uint64_t> slide_from_code(std::string_view code, std::string_view linked,
                                        Range image) {
    constexpr uint32_t alignment = 2 << 20, largest_slide = 1 << 30;
    const auto word = [](std::string_view bytes, size_t at) {
        return load_in_order<uint32_t>(bytes.data() + at, std::endian::little);
    };
    const auto is_in_image = [&](uint32_t value) {
        return image.contains(static_cast<int64_t>(static_cast<int32_t>(value)));
    };
    // Where the word is unchanged, only its opcode shows that it is an address: mov $imm32, %reg.
    const auto is_moved = [&](size_t at) {
        return at >= 3 && (linked[at - 3] & 0xfe) == 0x48 && linked[at - 2] == '\xc7' &&
               (linked[at - 1] & 0xf8) == 0xc0;
    };

    std::set<uint64_t> slides;
    for (size_t at = 2; at + 4 <= std::min(code.size(), linked.size()); ++at) {
        const uint32_t before = word(linked, at), after = word(code, at);
        // An instruction that was patched at boot has another opcode.
        if (code.substr(at - 2, 2) != linked.substr(at - 2, 2))
            continue;
        const bool is_distance = (linked[at - 1] & 0xc7) == 0x05 && is_in_image(-before);
        const uint32_t slide = is_distance ? before - after : after - before;
        if ((is_distance || is_in_image(before)) && slide % alignment == 0 &&
            slide < largest_slide && (slide != 0 || is_moved(at)))
            slides.insert(slide);
    }
    return slides.size() == 1 ? std::optional(*slides.begin()) : std::nullopt;
}

} // namespace x86_64
} // namespace

const OopsFormat x86_64_dialect{.target = {Architecture::x86, 8},
                                .counter_label = "RIP: ",
                                .is_in_kernel = x86_64::is_in_kernel,
                                .is_register = x86_64::is_register,
                                .fault_register = "CR2",
                                .fault_labels = x86_64::fault_labels,
                                .code_unit = 1,
                                .longest_instruction = 15,
                                .capstone_architecture = CS_ARCH_X86,
                                .capstone_mode = CS_MODE_64,
                                .special_instruction = x86_64::special_instruction,
                                .reference = x86_64::reference,
                                .slide_from_code = x86_64::slide_from_code};

} // namespace ksr
