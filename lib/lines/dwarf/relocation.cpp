// SPDX-License-Identifier: MIT
#include "lines/dwarf/sections.hpp"

#include <algorithm>
#include <array>

namespace ksr::dwarf {
namespace {

enum Operation : uint8_t { set, add, subtract };
constexpr uint8_t leb128 = 0;

struct Rule {
    uint16_t machine;
    uint16_t type;
    uint8_t bytes;
    Operation operation = set;
};

// Beside the two common machines, those whose relocations libdw 0.188 does not all know. The bare
// numbers are from each psABI, and newer than some C libraries' elf.h.
constexpr uint16_t loongarch = 258;
// clang-format off
constexpr auto rules = std::to_array<Rule>({
    {EM_X86_64, R_X86_64_32, 4}, {EM_X86_64, R_X86_64_64, 8},
    {EM_AARCH64, R_AARCH64_ABS32, 4}, {EM_AARCH64, R_AARCH64_ABS64, 8},
    {EM_MIPS, R_MIPS_32, 4}, {EM_MIPS, R_MIPS_64, 8},
    {EM_RISCV, R_RISCV_32, 4}, {EM_RISCV, R_RISCV_64, 8},
    {EM_RISCV, R_RISCV_ADD8, 1, add}, {EM_RISCV, R_RISCV_SUB8, 1, subtract},
    {EM_RISCV, R_RISCV_ADD16, 2, add}, {EM_RISCV, R_RISCV_SUB16, 2, subtract},
    {EM_RISCV, R_RISCV_ADD32, 4, add}, {EM_RISCV, R_RISCV_SUB32, 4, subtract},
    {EM_RISCV, R_RISCV_ADD64, 8, add}, {EM_RISCV, R_RISCV_SUB64, 8, subtract},
    {EM_RISCV, 60, leb128}, {EM_RISCV, 61, leb128, subtract},
    {loongarch, 1, 4}, {loongarch, 2, 8},
    {loongarch, 47, 1, add}, {loongarch, 52, 1, subtract},
    {loongarch, 48, 2, add}, {loongarch, 53, 2, subtract},
    {loongarch, 50, 4, add}, {loongarch, 55, 4, subtract},
    {loongarch, 51, 8, add}, {loongarch, 56, 8, subtract},
    {loongarch, 107, leb128, add}, {loongarch, 108, leb128, subtract},
});
// clang-format on

void patch(std::span<char> place, const Rule &rule, uint64_t value) {
    BinaryCursor reader({place.data(), place.size()}, "a relocated section");
    const uint64_t old = rule.bytes == leb128 ? reader.uleb() : reader.fixed(rule.bytes);
    const size_t size = place.size() - reader.left();
    if (rule.operation != set)
        value = rule.operation == subtract ? old - value : old + value;
    for (size_t i = 0; i < size; ++i, value >>= rule.bytes == leb128 ? 7 : 8)
        place[i] = static_cast<char>(
            rule.bytes == leb128 ? (value & 0x7f) | (i + 1 < size ? 0x80 : 0) : value);
}

} // namespace

// ElfFile::symbols() leaves out those for sections, which nearly every relocation names.
std::vector<uint64_t> symbol_values(const ElfFile &module, std::span<const uint64_t> addresses) {
    const ElfFile::Section *table = module.find_section(".symtab");
    if (!table || module.target().word_size != 8 || module.sections().size() >= SHN_LORESERVE ||
        module.target().byte_order != std::endian::little ||
        std::endian::native != std::endian::little)
        throw Declined("a kind of module");
    std::vector<uint64_t> values;
    for (BinaryCursor symbols(module.content(*table), "a symbol table"); !symbols.at_end();) {
        const auto symbol = symbols.native<Elf64_Sym>();
        values.push_back(symbol.st_value +
                         (symbol.st_shndx < addresses.size() ? addresses[symbol.st_shndx] : 0));
    }
    return values;
}

void relocate(const ElfFile &module, std::span<const uint64_t> values, size_t section,
              std::span<char> content) {
    const uint16_t machine = module.header().e_machine;
    const std::span ours(std::ranges::find(rules, machine, &Rule::machine),
                         std::ranges::count(rules, machine, &Rule::machine));
    for (const ElfFile::Section &table : module.sections()) {
        if ((table.sh_type != SHT_RELA && table.sh_type != SHT_REL) || table.sh_info != section)
            continue;
        if (table.sh_type == SHT_REL || !module.is_in_file(table))
            throw Declined("a table of relocations");
        // The tables are the largest part of a module, so they pass through in pieces.
        constexpr uint64_t piece_size = 4096 * sizeof(Elf64_Rela);
        for (uint64_t done = 0; done < table.sh_size; done += piece_size) {
            const Bytes piece = module.file().read(table.sh_offset + done,
                                                   std::min(piece_size, table.sh_size - done));
            for (BinaryCursor entries(piece.view, "a table of relocations"); !entries.at_end();) {
                auto [offset, info, addend] = entries.native<Elf64_Rela>();
                if (machine == EM_MIPS)
                    info = info << 32 | info >> 56;
                const auto rule = std::ranges::find(ours, ELF64_R_TYPE(info), &Rule::type);
                if (ELF64_R_TYPE(info) == 0) // R_*_NONE
                    continue;
                if (rule == ours.end() || ELF64_R_SYM(info) >= values.size() ||
                    offset > content.size())
                    throw Declined("a relocation");
                patch(content.subspan(offset), *rule, values[ELF64_R_SYM(info)] + addend);
            }
        }
    }
}

} // namespace ksr::dwarf
