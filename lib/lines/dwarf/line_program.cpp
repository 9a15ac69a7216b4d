// SPDX-License-Identifier: MIT
#include "lines/dwarf/line_program.hpp"

namespace ksr::dwarf {
namespace {

struct Opcodes {
    unsigned instruction_size;
    int line_base;
    unsigned line_range;
    unsigned first_special;
    const char *operand_counts;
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
std::vector<std::string> read_old_files(Cursor &header, const Unit &unit) {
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

std::vector<std::string> read_paths(Cursor &header, const Unit &unit, const Layout &layout,
                                    const std::vector<std::string> &folders) {
    std::vector<std::pair<uint64_t, unsigned>> columns(header.byte());
    for (auto &[content, form] : columns) {
        content = header.uleb();
        form = header.uleb();
    }
    const uint64_t count = header.uleb();
    if (count > header.left())
        throw Damaged();
    std::vector<std::string> paths(count);
    for (std::string &path : paths) {
        std::string_view name;
        uint64_t folder = 0;
        for (const auto &[content, form] : columns) {
            const Value value = read_value(header, form, layout);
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

std::vector<LineProgram::Sequence> run(Cursor program, const Opcodes &opcodes, AddressRange wanted,
                                       std::optional<AddressRange> sole) {
    constexpr LineProgram::Row start{0, 1, 1};
    std::vector<LineProgram::Sequence> sequences;
    LineProgram::Sequence rows;
    LineProgram::Row row = start;
    // Of several rows at one address, the last is the instruction's.
    const auto add_row = [&] {
        if (rows.size() > 1 && rows.back().address <= row.address && row.address <= wanted.start)
            rows.back() = row;
        else if (rows.empty() || rows.back().address < row.address)
            rows.push_back(row);
        else if (rows.back().address == row.address || row.file == LineProgram::no_file)
            rows.back() = {rows.back().address, row.file, row.line};
    };
    const auto has_all_wanted = [&] {
        return row.address >= wanted.end && sole && !rows.empty() &&
               sole->start <= rows.front().address && rows.front().address <= wanted.start;
    };
    const auto advance = [&](uint64_t steps) { row.address += steps * opcodes.instruction_size; };

    while (program.left() != 0) {
        if (has_all_wanted()) {
            row = {row.address, LineProgram::no_file, 0};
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
            Cursor extended = program.take(program.uleb());
            const unsigned kind = extended.left() ? extended.byte() : 0;
            if (kind == DW_LNE_set_address) {
                row.address = extended.fixed(extended.left());
            } else if (kind == DW_LNE_end_sequence) {
                row = {row.address, LineProgram::no_file, 0};
                add_row();
                sequences.push_back(std::exchange(rows, {}));
                row = start;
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
            break;
        case DW_LNS_const_add_pc:
            advance((255 - opcodes.first_special) / opcodes.line_range);
            break;
        case DW_LNS_fixed_advance_pc:
            row.address += program.fixed(2);
            break;
        default:
            for (uint8_t count = opcodes.operand_counts[opcode - 1]; count != 0; --count)
                program.uleb();
        }
    }
    return sequences;
}

} // namespace

LineProgram::LineProgram(const Unit &unit, AddressRange wanted) {
    const Value *offset = unit.root().find(Field::stmt_list);
    if (!offset)
        throw Damaged();
    const Sections &sections = unit.sections();
    const Bytes bytes =
        sections.line.copy(offset->number, sections.size_of_unit(sections.line, offset->number));
    Cursor program = sections.cursor(bytes.view);
    Layout layout = unit.layout();
    layout.offset_size = program.length().offset_size;
    layout.version = program.fixed(2);
    program.skip(layout.version >= 5 ? 2 : 0); // the sizes of addresses and segments
    Cursor header = program.take(program.fixed(layout.offset_size));

    Opcodes opcodes{.instruction_size = header.byte()};
    header.skip(layout.version >= 4 ? 2 : 1); // operations in an instruction, and is_stmt
    opcodes.line_base = static_cast<int8_t>(header.byte()); // NOLINT(bugprone-signed-char-misuse)
    opcodes.line_range = header.byte();
    opcodes.first_special = header.byte();
    if (layout.version < 2 || layout.version > 5 || !opcodes.line_range || !opcodes.first_special)
        throw Damaged();
    opcodes.operand_counts = header.skip(opcodes.first_special - 1);
    files = layout.version < 5
                ? read_old_files(header, unit)
                : read_paths(header, unit, layout, read_paths(header, unit, layout, {}));
    sequences = run(program, opcodes, wanted, sole_range(unit, wanted));
}

} // namespace ksr::dwarf
