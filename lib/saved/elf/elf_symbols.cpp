// SPDX-License-Identifier: MIT
#include "saved/elf/elf_symbols.hpp"

#include "base/byte_order.hpp"
#include "core/kallsyms_order.hpp"
#include "kernel/banner.hpp"

#include <algorithm>

namespace ksr {
namespace {

std::vector<ElfFile::Symbol> symbols_of(const ElfFile &file) {
    std::vector<ElfFile::Symbol> symbols = file.symbols();
    if (symbols.empty())
        throw Error(EBADMSG,
                    file.file().path() + " has no symbol table: it is stripped or cut short");
    return symbols;
}

// A kernel without KALLSYMS_ALL names text only. The size of its own table tells which kind it is.
void drop_data_if_unlisted(std::vector<Row> &rows, uint32_t listed) {
    const auto is_text = [](const Row &row) { return is_text_type(row.type); };
    const size_t text = std::ranges::count_if(rows, is_text);
    if (listed >= text + (rows.size() - text) / 2)
        return;
    const auto between = [&](std::string_view first, std::string_view last) {
        const auto start = std::ranges::find(rows, first, &Row::name);
        const auto end = std::ranges::find(rows, last, &Row::name);
        return start != rows.end() && end != rows.end()
                   ? Range::between(start->address, end->address)
                   : Range{};
    };
    const Range main_text = between("_stext", "_etext");
    const Range init_text = between("_sinittext", "_einittext");
    std::erase_if(rows, [&](const Row &row) {
        if (main_text.size == 0)
            return !is_text(row);
        return !main_text.contains(row.address) && !init_text.contains(row.address) &&
               row.name != "_etext" && row.name != "_einittext";
    });
}

// Which of a module's sections the loader puts in the regions that it frees.
struct InitRule {
    bool init;
    bool exit;

    explicit InitRule(const ElfFile &file)
        : init(!file.target().is(Architecture::powerpc, 8)),
          exit(file.module_info("vermagic").find("mod_unload") == std::string_view::npos) {}

    bool frees(std::string_view section) const {
        return (init && section.starts_with(".init")) || (exit && section.starts_with(".exit"));
    }
};

ksymres_region region_of(const ElfFile::Section &section, InitRule rule) {
    if (!(section.sh_flags & SHF_ALLOC))
        return KSYMRES_REGION_NONE;
    const bool is_init = rule.frees(section.name);
    if (section.sh_flags & SHF_EXECINSTR)
        return is_init ? KSYMRES_REGION_INIT_TEXT : KSYMRES_REGION_TEXT;
    if (!(section.sh_flags & SHF_WRITE))
        return is_init ? KSYMRES_REGION_INIT_RODATA : KSYMRES_REGION_RODATA;
    return is_init ? KSYMRES_REGION_INIT_DATA : KSYMRES_REGION_DATA;
}

// The loader gives these their sizes, so the place of what follows them is not in the file.
bool holds_stubs(const ElfFile::Section &section) {
    return section.name == ".plt" || section.name == ".stubs" ||
           section.name == ".text.ftrace_trampoline";
}

struct ModuleLayout {
    std::vector<uint64_t> offsets; // of each section, from the start of the text
    uint64_t certain_text_size = 0;
};

ModuleLayout lay_out(const ElfFile &file) {
    const std::vector<ElfFile::Section> &sections = file.sections();
    const InitRule rule(file);
    ModuleLayout layout{std::vector<uint64_t>(sections.size())};
    uint64_t end = 0;
    const auto align = [&](uint64_t alignment) { end += -end % std::max<uint64_t>(alignment, 1); };
    bool certain = true;
    for (const ksymres_region region :
         {KSYMRES_REGION_TEXT, KSYMRES_REGION_RODATA, KSYMRES_REGION_DATA, KSYMRES_REGION_INIT_TEXT,
          KSYMRES_REGION_INIT_RODATA, KSYMRES_REGION_INIT_DATA}) {
        for (size_t i = 0; i < sections.size(); ++i) {
            certain &= !holds_stubs(sections[i]);
            if (region_of(sections[i], rule) != region)
                continue;
            align(sections[i].sh_addralign);
            layout.offsets[i] = std::exchange(end, end + sections[i].sh_size);
            if (certain)
                layout.certain_text_size = end;
        }
        certain = false;
        align(page_size);
    }
    return layout;
}

} // namespace

LinkedKernel read_vmlinux_symbols(const ElfFile &file) {
    std::vector<Row> rows;
    for (const ElfFile::Symbol &symbol : symbols_of(file))
        if (symbol.type != 'A')
            rows.push_back({symbol.value, symbol.name, symbol.type});
    // The order of `nm -n`, which the kernel's build starts from.
    std::ranges::sort(rows, {}, [](const Row &row) { return std::pair(row.address, row.name); });
    const auto address_of = [&](std::string_view name) {
        const auto row = std::ranges::find(rows, name, &Row::name);
        return row != rows.end() ? std::optional(row->address) : std::nullopt;
    };
    const auto bytes_of = [&](std::string_view name, size_t size) {
        const std::optional<uint64_t> address = address_of(name);
        return address ? file.bytes_at(*address, size) : Bytes{};
    };

    const uint64_t text_start = address_of("_stext").value_or(0);
    const KernelIdentity identity{
        .release = release_in_banner(bytes_of("linux_banner", banner_start_size).view),
        .build_id = file.build_id(),
        .text_start = text_start,
        .target = file.target(text_start)};
    const Bytes listed = bytes_of("kallsyms_num_syms", 4);
    arrange_as_kallsyms(rows);
    if (listed.view.size() == 4)
        drop_data_if_unlisted(
            rows, load_in_order<uint32_t>(listed.view.data(), identity.target.byte_order));
    return {identity, SymbolTable::build(rows, text_start)};
}

KernelMap read_module_symbols(const ElfFile &file, uint64_t text_start) {
    const std::string &path = file.file().path();
    if (!file.sections().empty() && !file.find_section(".modinfo"))
        throw Error(EBADMSG, path + " is an object file, not a module or a linked kernel");
    const ModuleLayout layout = lay_out(file);
    std::vector<Row> rows;
    for (const ElfFile::Symbol &symbol : symbols_of(file))
        // Where the loader puts the rest is not in the file, so a slide cannot place it.
        if ((file.sections()[symbol.section].sh_flags & SHF_ALLOC) &&
            (text_start == 0 ||
             layout.offsets[symbol.section] + symbol.value < layout.certain_text_size))
            rows.push_back({text_start + layout.offsets[symbol.section] + symbol.value, symbol.name,
                            symbol.type});

    // A module has carried its name since Linux 4.12.
    std::string name(file.module_info("name"));
    if (name.empty()) {
        name = path.substr(path.rfind('/') + 1);
        name = name.substr(0, name.find('.', 1));
        std::ranges::replace(name, '-', '_');
    }
    KernelMap map{.identity = {.release = file.release(), .target = file.target()}};
    map.images.push_back({.module = {.name = name,
                                     .build_id = file.build_id(),
                                     .regions = {{KSYMRES_REGION_TEXT, {text_start, 0}}}},
                          .symbols = SymbolTable::build(rows, 0),
                          .extents = {{text_start, layout.certain_text_size}}});
    return map;
}

} // namespace ksr
