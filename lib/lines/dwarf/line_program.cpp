// SPDX-License-Identifier: MIT
#include "lines/dwarf/unit.hpp"

#include <algorithm>

namespace ksr::dwarf {
namespace {

// Its rows rise, and the last has no file and only ends it.
using Sequence = std::vector<Line>;

struct Opcodes {
    unsigned instruction_size;
    int line_base;
    unsigned line_range;
    unsigned first_special;
};

std::string joined(const std::vector<std::string> &folders, uint64_t folder,
                   std::string_view name) {
    if (name.starts_with('/') || folder >= folders.size() || folders[folder].empty())
        return std::string(name);
    std::string path;
    path.reserve(folders[folder].size() + 1 + name.size());
    path.append(folders[folder]).append(1, '/').append(name);
    return path;
}

// Before version 5, item zero of both lists is left out.
std::vector<std::string> read_old_files(BinaryCursor &header, const Unit &unit) {
    std::vector<std::string> folders{std::string(unit.text(unit.root().find(Field::comp_dir)))};
    for (std::string_view name; !(name = header.text()).empty();)
        folders.emplace_back(name);
    std::vector<std::string> files(1);
    for (std::string_view name; !(name = header.text()).empty();) {
        files.push_back(joined(folders, header.uleb(), name));
        header.uleb(); // the time
        header.uleb(); // the size
    }
    return files;
}

std::vector<std::string> read_paths(BinaryCursor &header, const Unit &unit,
                                    const std::vector<std::string> &folders) {
    std::vector<std::pair<uint64_t, unsigned>> columns(header.byte());
    for (auto &[content, form] : columns) {
        content = header.uleb();
        form = header.uleb();
    }
    const uint64_t count = header.uleb();
    if (count > header.left())
        throw Declined("a list of files that is cut short");
    std::vector<std::string> paths(count);
    for (std::string &path : paths) {
        std::string_view name;
        uint64_t folder = 0;
        for (const auto &[content, form] : columns) {
            const Value value = read_value(header, form, 0);
            if (content == DW_LNCT_path)
                name = unit.text(&value);
            else if (content == DW_LNCT_directory_index)
                folder = value.number;
        }
        path = joined(folders, folder, name);
    }
    return paths;
}

// The range of the unit's code that holds the wanted addresses, if no other has any of them. The
// linker may have folded functions into one, or left discarded ones at address zero.
std::optional<AddressRange> sole_range(const Unit &unit, AddressRange wanted) {
    std::vector<AddressRange> ranges;
    unit.list_ranges(unit.root(), ranges);
    std::erase_if(ranges, [&](const AddressRange &range) {
        return range.end <= wanted.start || wanted.end <= range.start;
    });
    return ranges.size() == 1 ? std::optional(ranges[0]) : std::nullopt;
}

std::vector<Sequence> run(BinaryCursor program, const Opcodes &opcodes, AddressRange wanted,
                          std::optional<AddressRange> sole) {
    constexpr Line start{0, 1, 1};
    std::vector<Sequence> sequences;
    Sequence rows;
    Line row = start;
    // Of several rows at one address, the last is the instruction's.
    const auto add_row = [&] {
        if (rows.size() > 1 && rows.back().address <= row.address && row.address <= wanted.start)
            rows.back() = row;
        else if (rows.empty() || rows.back().address < row.address)
            rows.push_back(row);
        else if (rows.back().address == row.address || row.file == Line::no_file)
            rows.back() = {rows.back().address, row.file, row.line};
    };
    const auto has_all_wanted = [&] {
        return row.address >= wanted.end && sole && !rows.empty() &&
               sole->start <= rows.front().address && rows.front().address <= wanted.start;
    };
    const auto advance = [&](uint64_t steps) { row.address += steps * opcodes.instruction_size; };

    while (program.left() != 0) {
        if (has_all_wanted()) {
            row = {row.address, Line::no_file, 0};
            add_row();
            return {std::move(rows)};
        }
        const unsigned opcode = program.byte();
        if (opcode >= opcodes.first_special) {
            const unsigned step = opcode - opcodes.first_special;
            advance(step / opcodes.line_range);
            row.line += opcodes.line_base + step % opcodes.line_range;
            add_row();
            continue;
        }
        switch (opcode) {
        case 0: {
            BinaryCursor extended = program.take(program.uleb());
            const unsigned kind = extended.left() ? extended.byte() : 0;
            if (kind == DW_LNE_set_address) {
                row.address = extended.fixed(extended.left());
            } else if (kind == DW_LNE_end_sequence) {
                row = {row.address, Line::no_file, 0};
                add_row();
                sequences.push_back(std::exchange(rows, {}));
                row = start;
            } else if (kind != DW_LNE_set_discriminator) {
                throw Declined("an opcode of a line program");
            }
            break;
        }
        case DW_LNS_copy:
            add_row();
            break;
        case DW_LNS_advance_pc:
            advance(program.uleb());
            break;
        case DW_LNS_advance_line:
            row.line += program.sleb();
            break;
        case DW_LNS_set_file:
            row.file = program.uleb();
            break;
        case DW_LNS_set_column:
            program.uleb();
            break;
        case DW_LNS_negate_stmt:
        case DW_LNS_set_prologue_end:
        case DW_LNS_set_epilogue_begin:
            break;
        case DW_LNS_const_add_pc:
            advance((255 - opcodes.first_special) / opcodes.line_range);
            break;
        case DW_LNS_fixed_advance_pc:
            row.address += program.fixed(2);
            break;
        default:
            throw Declined("an opcode of a line program");
        }
    }
    return sequences;
}

} // namespace

void read_line_program(const Unit &unit, UnitRows &rows) {
    const Sections &sections = unit.sections();
    const uint64_t offset = unit.root().number(Field::stmt_list, UINT64_MAX);
    const Bytes bytes = sections.line.copy(offset, sections.size_of_unit(sections.line, offset));
    BinaryCursor program = sections.cursor(bytes.view.substr(4));
    const uint64_t version = program.fixed(2);
    program.skip(version >= 5 ? 2 : 0); // the sizes of addresses and segments
    BinaryCursor header = program.take(program.fixed(4));

    Opcodes opcodes{.instruction_size = header.byte()};
    const unsigned operations = version >= 4 ? header.byte() : 1;
    header.skip(1);                                         // is_stmt
    opcodes.line_base = static_cast<int8_t>(header.byte()); // NOLINT(bugprone-signed-char-misuse)
    opcodes.line_range = header.byte();
    opcodes.first_special = header.byte();
    if (version < 2 || version > 5 || operations != 1 || !opcodes.line_range ||
        !opcodes.first_special)
        throw Declined("a kind of line program");
    header.skip(opcodes.first_special - 1); // the counts of operands
    std::vector<std::string> files = version < 5
                                         ? read_old_files(header, unit)
                                         : read_paths(header, unit, read_paths(header, unit, {}));

    std::vector<Sequence> sequences =
        run(program, opcodes, rows.wanted(), sole_range(unit, rows.wanted()));
    std::ranges::stable_sort(sequences, {}, [](const auto &each) { return each.front().address; });
    std::vector<Line> lines;
    for (const Sequence &sequence : sequences) {
        if (sequence.size() < 2 || !rows.is_code(sequence.front().address))
            continue;
        while (!lines.empty() && lines.back().address >= sequence.front().address)
            lines.pop_back();
        lines.insert(lines.end(), sequence.begin(), sequence.end());
    }
    rows.set_lines(unit.text(unit.root().find(Field::comp_dir)), std::move(files),
                   std::move(lines));
}

} // namespace ksr::dwarf
