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
        const std::string_view bytes = std::string_view(code_.bytes).substr(position);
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

    // The bytes may start within an instruction. One of the first few starts the next, so what is
    // certain begins where all the readings from those that lead to the trap have met.
    size_t first_certain(std::optional<size_t> function_start) const {
        if (format_.longest_instruction == format_.code_unit)
            return 0;
        std::vector<size_t> readings_through(code_.trap + 1);
        size_t readings = 0;
        for (size_t first = 0; first < std::min<size_t>(format_.longest_instruction, code_.trap);
             ++first) {
            const std::vector<size_t> starts = starts_to_trap(first);
            readings += !starts.empty();
            for (const size_t start : starts)
                ++readings_through[start];
        }
        const size_t met = readings == 0 ? code_.trap
                                         : std::ranges::find(readings_through, readings) -
                                               readings_through.begin();
        if (function_start && *function_start < met && !starts_to_trap(*function_start).empty())
            return *function_start;
        return met;
    }

private:
    // With the trap's own. Empty if reading from here steps over it.
    std::vector<size_t> starts_to_trap(size_t position) const {
        std::vector<size_t> starts{position};
        while (position < code_.trap) {
            const auto instruction = at(position);
            if (!instruction)
                return {};
            starts.push_back(position += instruction->bytes.size());
        }
        return position == code_.trap ? starts : std::vector<size_t>();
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
    Listing(const OopsFormat &format, const CodePlace &place, uint64_t trap)
        : format_(format), place_(place), trap_(trap), function_{trap - place.offset, place.size} {}

    std::string line(const Instruction &instruction) const {
        const size_t bytes_width = format_.code_unit == 1 ? 25 : 10;
        std::string text = instruction.address == trap_ ? "=> " : "   ";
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
    uint64_t trap_;
    Range function_;
};

} // namespace

std::vector<std::string> disassemble(const Code &code, const OopsFormat &format,
                                     const CodePlace &place) {
    // Any address will do for code whose targets are shown only as distances.
    const uint64_t trap = place.address.value_or(uint64_t{1} << 40), start = trap - code.trap;
    const Disassembler disassembler(code, format, start);
    const Listing listing(format, place, trap);
    const bool has_start = !place.function.empty() && place.offset <= code.trap;

    std::vector<std::string> lines;
    size_t position = disassembler.first_certain(has_start ? std::optional(code.trap - place.offset)
                                                           : std::nullopt);
    while (position < code.bytes.size()) {
        auto instruction = disassembler.at(position);
        const bool is_known = instruction.has_value();
        if (!is_known)
            instruction = {start + position, code.bytes.substr(position, format.code_unit),
                           "(unknown)"};
        // With instructions of several lengths, nothing after an unknown one can be found.
        const bool is_lost = !is_known && format.longest_instruction != format.code_unit;
        if (!is_lost || position == code.trap)
            lines.push_back(listing.line(*instruction));
        if (is_lost)
            break;
        position += instruction->bytes.size();
    }
    return lines;
}

} // namespace ksr
