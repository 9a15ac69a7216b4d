// SPDX-License-Identifier: MIT
#include "base/byte_order.hpp"
#include "base/number.hpp"
#include "base/words.hpp"
#include "oops/arch/oops_format.hpp"

#include <algorithm>
#include <array>
#include <capstone/capstone.h>
#include <set>

namespace ksr {
namespace {
namespace x86_64_oops {

using namespace words;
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

// The bit LA57 of CR4 turns on 5-level paging.
unsigned virtual_bits(std::string_view line) {
    constexpr std::string_view label = "CR4: ";
    line.remove_prefix(std::min(line.find(label), line.size()));
    if (!skip(line, label) || (line = take(line, is_hex)).size() != 16)
        return 0;
    return *parse_hex(line) >> 12 & 1 ? 57 : 48;
}

// Of a ModRM byte with its SIB byte and displacement.
size_t operand_length(std::string_view bytes) {
    const unsigned mode = bytes[0] >> 6 & 3, base = bytes[0] & 7;
    if (mode == 3)
        return 1;
    const bool has_sib = base == 4;
    const bool has_no_base = mode == 0 && (has_sib && bytes.size() > 1 ? bytes[1] & 7 : base) == 5;
    return 1 + has_sib + (mode == 2 || has_no_base ? 4 : mode);
}

std::string_view without_prefixes(std::string_view bytes) {
    take(bytes, [](char c) {
        return (c & 0xf0) == 0x40 ||
               contains("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", {&c, 1});
    });
    return bytes;
}

// Newer kernels warn with ud1, whose operands capstone 4 takes for the next instruction.
std::optional<Instruction> special_instruction(std::string_view bytes) {
    std::string_view rest = without_prefixes(bytes);
    if (!skip(rest, "\x0f\xb9") || rest.empty())
        return std::nullopt;
    const std::string whole(bytes.substr(0, bytes.size() - rest.size() + operand_length(rest)));
    return Instruction{0, whole, "ud1", whole == "\x67\x48\x0f\xb9\x3a" ? "(%edx), %rdi" : ""};
}

// Capstone knows every opcode of one byte. New instructions start with one of these escapes.
bool may_be_instruction(std::string_view bytes) {
    return contains("\x0f\x62\x8f\xc4\xc5\xd5", without_prefixes(bytes).substr(0, 1));
}

// Kprobes and text_poke_bp() write an int3 over the first byte of an instruction. As padding, it
// comes in a run, or after a return or a jump.
bool may_be_breakpoint(std::string_view bytes, size_t position) {
    const auto is = [&](int distance, uint8_t value, uint8_t mask = 0xff) {
        const size_t at = position + distance;
        return at < bytes.size() && (bytes[at] & mask) == value;
    };
    return is(0, 0xcc) && !is(-1, 0xcc) && !is(1, 0xcc) && !is(-1, 0xc3) && !is(-2, 0xeb) &&
           !is(-5, 0xe9) && !(is(-2, 0xff) && is(-1, 0xe0, 0xf8));
}

std::optional<CallInstruction> call_at_end(std::string_view bytes) {
    if (const std::string_view call = bytes.substr(bytes.size() - 5); call[0] == '\xe8')
        return CallInstruction{
            static_cast<int32_t>(load_in_order<uint32_t>(&call[1], std::endian::little))};
    for (; bytes.size() >= 2; bytes.remove_prefix(1))
        if (bytes[0] == '\xff' && (bytes[1] & 0x38) == 0x10 &&
            operand_length(bytes.substr(1)) == bytes.size() - 1)
            return CallInstruction{};
    return std::nullopt;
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

// From %r8 to R08.
std::string take_register(std::string_view &text) {
    skip(text, ", ");
    std::string name(skip(text, "%") ? take(text, is_word) : "");
    std::ranges::transform(name, name.begin(), [](char c) { return is_letter(c) ? c & ~0x20 : c; });
    return name.size() == 2 ? name.insert(1, "0") : name;
}

// -0x18(%rax, %rdx, 8)
std::vector<MemoryOperand> memory_operands(const Instruction &instruction) {
    std::vector<MemoryOperand> found;
    for (std::string_view rest = instruction.operands; contains(rest, "(");) {
        std::string_view before = take_until(rest, '(');
        std::string_view number = take_back(before, [](char c) { return is_word(c) || c == '-'; });
        MemoryOperand &operand = found.emplace_back();
        operand.displacement = take_signed(number).value_or(0);
        operand.base = take_register(rest);
        operand.index = take_register(rest);
        operand.scale = skip(rest, ", ") ? take_number(rest).value_or(1) : 1;
    }
    return found;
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

} // namespace x86_64_oops
} // namespace

const Registered<OopsFormat> x86_64_format({.target = {Architecture::x86, 8},
                                            .counter_label = "RIP: ",
                                            .is_in_kernel = x86_64_oops::is_in_kernel,
                                            .is_register = x86_64_oops::is_register,
                                            .fault_register = "CR2",
                                            .fault_labels = x86_64_oops::fault_labels,
                                            .virtual_bits = x86_64_oops::virtual_bits,
                                            .code_unit = 1,
                                            .longest_instruction = 15,
                                            .capstone_architecture = CS_ARCH_X86,
                                            .capstone_mode = CS_MODE_64,
                                            .special_instruction = x86_64_oops::special_instruction,
                                            .reference = x86_64_oops::reference,
                                            .memory_operands = x86_64_oops::memory_operands,
                                            .call_at_end = x86_64_oops::call_at_end,
                                            .may_be_instruction = x86_64_oops::may_be_instruction,
                                            .may_be_breakpoint = x86_64_oops::may_be_breakpoint,
                                            .slide_from_code = x86_64_oops::slide_from_code});

} // namespace ksr
