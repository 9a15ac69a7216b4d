// SPDX-License-Identifier: MIT
#include "lines/dwarf/libdw_reader.hpp"

#include "lines/dwarf/companions.hpp"

#include <algorithm>
#include <array>

namespace ksr::dwarf {
namespace {

constexpr size_t longest_fd_path = 32;

bool affects_lines(std::string_view relocations) {
    return std::ranges::any_of(std::array{"debug_info", "debug_line", "debug_addr",
                                          "debug_str_offsets", "debug_ranges", "debug_rnglists"},
                               [&](const char *name) { return relocations.ends_with(name); });
}

// libdwfl relocates the Elf that is its user data. It needs to find nothing else.
constexpr Dwfl_Callbacks module_callbacks{
    [](Dwfl_Module *, void **data, const char *, Dwarf_Addr, char **, Elf **elf) {
        *elf = static_cast<Elf *>(*data);
        return -1;
    },
    [](auto...) { return -1; }, [](auto...) { return -1; }};

} // namespace

void LibdwReader::require(bool holds) const {
    if (!holds)
        throw Error(ENOTSUP, path_ + ": libdw cannot read its DWARF: " + dw_.dwarf_errmsg(-1));
}

LibdwReader::Copy LibdwReader::open(const ElfFile &file,
                                    std::span<const uint64_t> addresses) const {
    Copy copy{file.file().read(0, file.file().size())};
    // libdw 0.188 refuses a dwz file that has only strings, so its table of names poses as frames.
    const ElfFile::Section *names = file.section_names();
    const bool has_only_strings = names && file.is_in_file(*names) &&
                                  !file.find_section(".debug_info") &&
                                  !file.find_section(".zdebug_info");
    if (has_only_strings)
        copy.bytes = Bytes::from(std::string(copy.bytes.view) + ".debug_frame" + '\0');
    Elf *elf = elf_.elf_memory(const_cast<char *>(copy.bytes.view.data()), copy.bytes.view.size());
    if (!elf)
        throw Error(ENOTSUP, path_ + ": libelf cannot read it: " + elf_.elf_errmsg(-1));
    const auto section_at = [&](const ElfFile::Section &section) {
        return elf_.elf_getscn(elf, &section - file.sections().data());
    };
    if (has_only_strings) {
        GElf_Shdr header = static_cast<const GElf_Shdr &>(*names);
        header.sh_name = file.file().size() - header.sh_offset;
        header.sh_size = copy.bytes.view.size() - header.sh_offset;
        elf_.gelf_update_shdr(section_at(*names), &header);
    }
    if (addresses.empty()) {
        copy.owner = std::shared_ptr<Elf>(elf, elf_.elf_end);
        copy.dwarf = {dw_.dwarf_begin_elf(elf, DWARF_C_READ, nullptr), dw_.dwarf_end};
        require(copy.dwarf != nullptr);
        return copy;
    }
    for (size_t i = 1; i < addresses.size(); ++i) {
        GElf_Shdr header = static_cast<const GElf_Shdr &>(file.sections()[i]);
        header.sh_addr = addresses[i];
        elf_.gelf_update_shdr(section_at(file.sections()[i]), &header);
    }
    const std::shared_ptr<Dwfl> session(dw_.dwfl_begin(&module_callbacks), dw_.dwfl_end);
    Dwfl_Module *module = session ? dw_.dwfl_report_module(session.get(), "", 0, 1) : nullptr;
    void **data = nullptr;
    if (!dw_.dwfl_module_info(module, &data, {}, {}, {}, {}, {}, {}))
        throw std::bad_alloc();
    *data = elf;
    Dwarf_Addr bias = 0;
    copy.dwarf = {session, dw_.dwfl_module_getdwarf(module, &bias)};
    if (!copy.dwarf)
        throw Error(ENOTSUP, path_ + ": libdw cannot read its DWARF: " + dw_.dwfl_errmsg(-1));
    // libdwfl removes the relocations that it has applied, and leaves the others without a word.
    for (const ElfFile::Section &table : file.sections())
        if (GElf_Shdr now; (table.sh_type == SHT_RELA || table.sh_type == SHT_REL) &&
                           affects_lines(table.name) &&
                           elf_.gelf_getshdr(section_at(table), &now) && now.sh_size != 0)
            throw Error(ENOTSUP,
                        path_ + ": libdw does not know a relocation in " + std::string(table.name));
    return copy;
}

LibdwReader::LibdwReader(const Content &content, std::span<const uint64_t> addresses,
                         const Download &download)
    : path_(content.path()) {
    const ElfFile file(content);
    if (const std::optional<Content> companion = find_dwz_file(file, download))
        companion_ = open(ElfFile(*companion), {});
    file_ = open(file, addresses);
    if (companion_.dwarf)
        dw_.dwarf_setalt(file_.dwarf.get(), companion_.dwarf.get());
    for (const ElfFile::Section &section : file.sections())
        if (section.name == ".debug_str" || section.name == ".zdebug_str")
            if (Elf_Data *data =
                    elf_.elf_getdata(elf_.elf_getscn(dw_.dwarf_getelf(file_.dwarf.get()),
                                                     &section - file.sections().data()),
                                     nullptr);
                data && data->d_buf && strings_.empty())
                data->d_buf = strings_.assign(static_cast<char *>(data->d_buf), data->d_size)
                                  .append(longest_fd_path, '\0')
                                  .data();
}

// Null if the entry has no such attribute.
const char *LibdwReader::text(Dwarf_Die &entry, unsigned attribute) const {
    Dwarf_Attribute found;
    const char *value = nullptr;
    require(!dw_.dwarf_attr(&entry, attribute, &found) || (value = dw_.dwarf_formstring(&found)));
    return value;
}

uint64_t LibdwReader::number(Dwarf_Die &entry, unsigned attribute, uint64_t absent) const {
    Dwarf_Attribute found;
    Dwarf_Word value = absent;
    require(!dw_.dwarf_attr(&entry, attribute, &found) || dw_.dwarf_formudata(&found, &value) == 0);
    return value;
}

std::vector<AddressRange> LibdwReader::ranges_of(Dwarf_Die &entry) const {
    std::vector<AddressRange> ranges;
    Dwarf_Addr base = 0, start = 0, end = 0;
    ptrdiff_t next = 0;
    while ((next = dw_.dwarf_ranges(&entry, next, &base, &start, &end)) > 0)
        if (start < end)
            ranges.push_back({start, end});
    require(next == 0);
    return ranges;
}

std::vector<UnitRange> LibdwReader::list_ranges() {
    std::vector<UnitRange> all;
    Dwarf_CU *unit = nullptr;
    Dwarf_Die root;
    int status = 0;
    while ((status = dw_.dwarf_get_units(file_.dwarf.get(), unit, &unit, {}, {}, &root, {})) == 0)
        for (const AddressRange &range : ranges_of(root))
            all.push_back({range, dw_.dwarf_dieoffset(&root) - dw_.dwarf_cuoffset(&root)});
    require(status == 1);
    return all;
}

// libdw has no call that hands it a .dwo file: it maps the one that the skeleton names. So for the
// length of this call, the name in our copy of .debug_str is that of a private copy.
Dwarf_Die LibdwReader::open_split_unit(Dwarf_Die &skeleton) {
    const char *folder = text(skeleton, DW_AT_comp_dir), *name = text(skeleton, DW_AT_dwo_name);
    name = name ? name : text(skeleton, DW_AT_GNU_dwo_name);
    const size_t at =
        reinterpret_cast<uintptr_t>(name) - reinterpret_cast<uintptr_t>(strings_.data());
    if (at >= strings_.size() || strings_.size() - at < longest_fd_path)
        throw Error(ENOTSUP, path_ + " has split DWARF, but no file's name in .debug_str");
    const Fd copy = copy_dwo_file(path_, folder ? folder : "", name);
    std::string other = "/proc/self/fd/" + std::to_string(copy.get()) + '\0';
    Dwarf_Die split{};
    std::ranges::swap_ranges(other, std::span(strings_).subspan(at));
    dw_.dwarf_cu_info(skeleton.cu, {}, {}, {}, &split, {}, {}, {});
    std::ranges::swap_ranges(other, std::span(strings_).subspan(at));
    if (!split.addr)
        throw Error(ENOTSUP,
                    path_ + " has split DWARF: " + name + " is damaged or from another build");
    return split;
}

void LibdwReader::read_lines(Dwarf_Die &unit, UnitRows &rows) const {
    Dwarf_Lines *table = nullptr;
    Dwarf_Files *files = nullptr;
    size_t count = 0, file_count = 0;
    require(dw_.dwarf_getsrclines(&unit, &table, &count) == 0 &&
            dw_.dwarf_getsrcfiles(&unit, &files, &file_count) == 0);
    std::vector<std::string> names(file_count);
    for (size_t i = 0; i < file_count; ++i)
        if (const char *name = dw_.dwarf_filesrc(files, i, {}, {});
            name && name != std::string_view("???"))
            names[i] = name;

    // libdw sorts all rows together, so those of a discarded function can lie among a program's.
    constexpr uint64_t longest_function = 16 << 20;
    const std::vector<AddressRange> code = ranges_of(unit);
    std::vector<Line> lines(count);
    for (size_t i = 0; i < count; ++i) {
        Dwarf_Line *row = dw_.dwarf_onesrcline(table, i);
        Dwarf_Addr address = 0;
        size_t file = 0;
        int line = 0;
        bool ends = false;
        require(dw_.dwarf_lineaddr(row, &address) == 0 && dw_.dwarf_lineno(row, &line) == 0 &&
                dw_.dwarf_lineendsequence(row, &ends) == 0 &&
                (ends || dw_.dwarf_line_file(row, &files, &file) == 0));
        lines[i] = {address, ends ? Line::no_file : uint32_t(file), ends ? 0 : uint32_t(line)};
        if (ends && !rows.is_code(lines[0].address) && rows.wanted().start < address &&
            address < longest_function && std::ranges::none_of(code, [&](AddressRange range) {
                return range.end == address && rows.is_code(range.start);
            }))
            throw Error(ENOTSUP, path_ + ": the lines of discarded code lie over those in use");
    }
    const char *folder = text(unit, DW_AT_comp_dir);
    rows.set_lines(folder ? folder : "", std::move(names), std::move(lines));
}

std::string_view LibdwReader::name_of(Dwarf_Die entry, bool is_c) const {
    const char *name = nullptr;
    for (int step = 0; step < longest_chain; ++step) {
        for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name})
            if (const char *linkage_name = is_c ? nullptr : text(entry, attribute))
                return linkage_name;
        name = name ? name : text(entry, DW_AT_name);
        Dwarf_Attribute link;
        if ((is_c && name) || (!dw_.dwarf_attr(&entry, DW_AT_abstract_origin, &link) &&
                               !dw_.dwarf_attr(&entry, DW_AT_specification, &link)))
            break;
        // libdw 0.188 follows the standard form in the wrong file.
        if (link.form == DW_FORM_ref_sup4)
            link.form = DW_FORM_GNU_ref_alt;
        require(dw_.dwarf_formref_die(&link, &entry));
    }
    return name ? name : "";
}

void LibdwReader::read_scopes(Dwarf_Die &parent, uint32_t scope, bool is_c, size_t depth,
                              UnitRows &rows) const {
    if (depth == deepest_entry)
        throw Error(ENOTSUP, path_ + ": its DWARF is nested too deep");
    Dwarf_Die entry;
    int status = dw_.dwarf_child(&parent, &entry);
    for (; status == 0; status = dw_.dwarf_siblingof(&entry, &entry)) {
        uint32_t inner = scope;
        if (const int tag = dw_.dwarf_tag(&entry); tag == DW_TAG_inlined_subroutine && scope) {
            inner = rows.add_scope(rows.add_name(name_of(entry, is_c)), scope,
                                   number(entry, DW_AT_call_file, UINT64_MAX),
                                   number(entry, DW_AT_call_line, 0), ranges_of(entry));
        } else if (tag == DW_TAG_subprogram) {
            const std::vector<AddressRange> code = ranges_of(entry);
            inner = rows.wants_function(code) ? rows.add_scope(rows.add_name(name_of(entry, is_c)),
                                                               0, UINT64_MAX, 0, code)
                                              : 0;
            if (!inner && is_c)
                continue;
        } else if (!may_hold_code(tag, is_c)) {
            require(tag != DW_TAG_invalid);
            continue;
        }
        read_scopes(entry, inner, is_c, depth + 1, rows);
    }
    require(status == 1);
}

void LibdwReader::read_unit(uint64_t offset, UnitRows rows) {
    Dwarf_Off next = 0;
    size_t header_size = 0;
    Dwarf_Die root;
    uint8_t type = 0;
    require(dw_.dwarf_nextcu(file_.dwarf.get(), offset, &next, &header_size, {}, {}, {}) == 0 &&
            dw_.dwarf_offdie(file_.dwarf.get(), offset + header_size, &root) &&
            dw_.dwarf_cu_info(root.cu, {}, &type, {}, {}, {}, {}, {}) == 0);
    read_lines(root, rows);
    if (type == DW_UT_skeleton)
        root = open_split_unit(root);
    read_scopes(root, 0, is_c(number(root, DW_AT_language, 0)), 0, rows);
    rows.finish();
}

} // namespace ksr::dwarf
