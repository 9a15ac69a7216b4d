// SPDX-License-Identifier: MIT
#include "oops/report/disassembly.hpp"

#include "base/hex.hpp"
#include "base/shared_library.hpp"

#include <algorithm>
#include <capstone/capstone.h>

namespace ksr {
namespace {

#define KSYMRES_TEXT_OF(number) #number
#define KSYMRES_CAPSTONE(prefix, major) prefix KSYMRES_TEXT_OF(major)

// Its structs change with its major version.
struct Capstone : SharedLibrary {
    Capstone()
        : SharedLibrary(KSYMRES_CAPSTONE("libcapstone.so.", CS_API_MAJOR),
                        KSYMRES_CAPSTONE("libcapstone", CS_API_MAJOR)) {}
    KSYMRES_IMPORT(cs_open);
    KSYMRES_IMPORT(cs_option);
    KSYMRES_IMPORT(cs_disasm);
    KSYMRES_IMPORT(cs_free);
    KSYMRES_IMPORT(cs_close);
};

class Disassembler {
public:
    Disassembler(const Code &code, const OopsFormat &format, uint64_t start)
        : code_(code), format_(format), start_(start) {
        if (capstone_.cs_open(static_cast<cs_arch>(format.capstone_architecture),
                              static_cast<cs_mode>(format.capstone_mode), &handle_) != CS_ERR_OK)
            throw Error(ENOTSUP, "this build of capstone lacks the architecture");
        // As the kernel's sources are written. Only x86 has a choice.
        if (format.capstone_architecture == CS_ARCH_X86)
            capstone_.cs_option(handle_, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    }
    Disassembler(const Disassembler &) = delete;
    Disassembler &operator=(const Disassembler &) = delete;
    ~Disassembler() { capstone_.cs_close(&handle_); }

    std::optional<Instruction> at(size_t position) const {
        const std::string_view bytes = bytes_from(position);
        auto found =
            format_.special_instruction ? format_.special_instruction(bytes) : std::nullopt;
        cs_insn *decoded = nullptr;
        if (!found && capstone_.cs_disasm(handle_, reinterpret_cast<const uint8_t *>(bytes.data()),
                                          bytes.size(), start_ + position, 1, &decoded) == 1) {
            found = {0, std::string(bytes.substr(0, decoded->size)), decoded->mnemonic,
                     decoded->op_str};
            capstone_.cs_free(decoded, 1);
        }
        if (found)
            found->address = start_ + position;
        return found;
    }

    // The bytes may start within an instruction, so every possible reading is followed. The result
    // is where the instructions that lead to `end` are the same in all of them, and known. It is
    // nothing unless all of them arrive at `end`.
    std::optional<size_t> first_certain(size_t end, std::optional<size_t> function_start) const {
        const size_t longest = format_.longest_instruction;
        if (longest == format_.code_unit)
            return 0;
        std::vector<bool> is_start(end + longest + 1);
        size_t furthest = 0;
        const auto add_starts = [&](size_t first, size_t last) {
            for (size_t start = first; start <= last && start < is_start.size(); ++start)
                is_start[start] = true;
            furthest = std::max(furthest, last);
        };
        add_starts(function_start.value_or(0), function_start.value_or(std::min(longest - 1, end)));

        size_t first = end;
        for (size_t position = 0; position < end; ++position) {
            if (!is_start[position])
                continue;
            const auto instruction = at(position);
            if (instruction && !may_be_breakpoint(position)) {
                first = furthest == position ? std::min(first, position) : first;
                const size_t next = position + instruction->bytes.size();
                add_starts(next, next);
                continue;
            }
            first = end;
            if (instruction || format_.may_be_instruction(bytes_from(position)))
                add_starts(position + 1, position + longest);
        }
        return furthest == end && is_start[end] ? std::optional(first) : std::nullopt;
    }

    bool may_be_breakpoint(size_t position) const {
        return format_.may_be_breakpoint && format_.may_be_breakpoint(code_.bytes, position);
    }

private:
    std::string_view bytes_from(size_t position) const {
        return std::string_view(code_.bytes).substr(position);
    }

    const Capstone &capstone_ = loaded<Capstone>();
    csh handle_ = 0;
    const Code &code_;
    const OopsFormat &format_;
    uint64_t start_;
};

std::string signed_hex(uint64_t distance) {
    return static_cast<int64_t>(distance) < 0 ? '-' + hex(-distance) : '+' + hex(distance);
}

std::string padded(std::string text, size_t width) {
    text.resize(std::max(text.size() + 1, width), ' ');
    return text;
}

class Listing {
public:
    Listing(const OopsFormat &format, const CodePlace &place, uint64_t trap, uint64_t marked)
        : format_(format), place_(place),
          marked_(marked), function_{trap - place.offset, place.size} {}

    std::string line(const Instruction &instruction) const {
        const size_t bytes_width = format_.code_unit == 1 ? 25 : 10;
        std::string text = instruction.address == marked_ ? "=> " : "   ";
        text += padded(signed_hex(instruction.address - function_.start), 8);
        text += padded(spelling(instruction.bytes), bytes_width);
        const std::string operands = named_operands(instruction);
        return text + (operands.empty() ? instruction.mnemonic
                                        : padded(instruction.mnemonic, 8) + operands);
    }

private:
    // As on the Code: line.
    std::string spelling(const std::string &bytes) const {
        std::string text;
        for (size_t at = 0; at < bytes.size(); at += format_.code_unit) {
            std::string unit = bytes.substr(at, format_.code_unit);
            std::ranges::reverse(unit);
            text += (at ? " " : "") + to_hex(unit);
        }
        return text;
    }

    std::string name_of(uint64_t address) const {
        if (function_.contains(address))
            return place_.function + signed_hex(address - function_.start);
        return place_.address ? place_.name(address) : "";
    }

    std::string named_operands(const Instruction &instruction) const {
        const auto reference = format_.reference(instruction);
        if (!reference)
            return instruction.operands;
        const std::string before = instruction.operands.substr(0, reference->start);
        if (reference->kind == Reference::page)
            return before + "this page" +
                   signed_hex(reference->address - page_of(instruction.address).start);
        const std::string name = reference->kind == Reference::absolute
                                     ? place_.name_absolute(reference->address)
                                     : name_of(reference->address);
        if (reference->kind == Reference::branch)
            return before + (name.empty()
                                 ? '.' + signed_hex(reference->address - instruction.address)
                                 : name);
        return instruction.operands + (name.empty() ? "" : "  # " + name);
    }

    const OopsFormat &format_;
    const CodePlace &place_;
    uint64_t marked_;
    Range function_;
};

} // namespace

std::vector<std::string> disassemble(const Code &code, const OopsFormat &format,
                                     const CodePlace &place) {
    // Any address will do for code whose targets are shown only as distances.
    const uint64_t trap = place.address.value_or(uint64_t{1} << 40), start = trap - code.trap;
    const Disassembler disassembler(code, format, start);
    std::optional<size_t> function_start;
    if (!place.function.empty() && place.offset <= code.trap)
        function_start = code.trap - place.offset;

    // After a breakpoint, x86 reports the next byte, which may lie within the replaced instruction.
    const size_t before = code.trap - 1;
    const bool follows_breakpoint = format.may_be_breakpoint && code.trap != 0 &&
                                    function_start != code.trap &&
                                    format.may_be_breakpoint(code.bytes.substr(before, 1), 0) &&
                                    (place.is_breakpoint || function_start == before ||
                                     (disassembler.may_be_breakpoint(before) &&
                                      disassembler.first_certain(before, function_start)));
    const size_t marked = follows_breakpoint ? before : code.trap;
    const Listing listing(format, place, trap, start + marked);

    std::vector<std::string> lines;
    size_t position = disassembler.first_certain(marked, function_start).value_or(marked);
    while (position < code.bytes.size()) {
        const auto known = disassembler.at(position);
        const Instruction instruction = known.value_or(Instruction{
            start + position, code.bytes.substr(position, format.code_unit), "(unknown)"});
        // With instructions of several lengths, nothing after an unknown one can be found.
        const bool is_lost = !known && format.longest_instruction != format.code_unit;
        if (!is_lost || position == marked)
            lines.push_back(listing.line(instruction));
        if (is_lost || (position == marked && follows_breakpoint) ||
            (position >= marked && disassembler.may_be_breakpoint(position)))
            break;
        position += instruction.bytes.size();
    }
    return lines;
}

std::vector<Register> registers_in_address(uint64_t address, const Code &code,
                                           std::span<const Register> registers,
                                           const OopsFormat &format) try {
    // A wide access can fault on a byte after its first.
    constexpr uint64_t widest_access = 16;
    const auto instruction = Disassembler(code, format, 0).at(code.trap);
    if (!instruction)
        return {};
    for (const MemoryOperand &operand : format.memory_operands(*instruction)) {
        std::vector<Register> used;
        uint64_t sum = operand.displacement;
        const auto add = [&](const std::string &name, uint64_t scale) {
            const auto found = std::ranges::find(registers, name, &Register::name);
            if (found != registers.end())
                sum += used.emplace_back(*found).value * scale;
            return found != registers.end() || name.empty();
        };
        if (add(operand.base, 1) && add(operand.index, operand.scale) &&
            address - sum < widest_access)
            return used;
    }
    return {};
} catch (const Error &) {
    return {};
}

} // namespace ksr
