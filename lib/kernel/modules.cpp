// SPDX-License-Identifier: MIT
#include "kernel/modules.hpp"

#include "base/hex.hpp"

#include <algorithm>
#include <elf.h>
#include <unordered_map>

namespace ksr {
namespace {

constexpr size_t most_symbols = 1 << 22;
constexpr size_t most_name_bytes = 1 << 28;
constexpr size_t longest_name = 511;

uint64_t required_value(const Btf &btf, const char *enumerator) {
    if (const std::optional<int64_t> value = btf.enum_value(enumerator))
        return *value;
    throw Error(ENOTSUP, std::string("the kernel's types have no ") + enumerator);
}

// The strings that start at some addresses, all in one region of a module.
class Strings {
public:
    Strings(KernelMemory &memory, const Module &module, uint64_t first, uint64_t last)
        : first_(first) {
        const auto region = std::ranges::find_if(
            module.regions, [&](const Region &each) { return each.range.contains(first); });
        if (region == module.regions.end() || !region->range.contains(last) ||
            last - first > most_name_bytes)
            throw TornRead();
        bytes_.resize(Range::between(first, last + longest_name).clipped_to(region->range).size);
        if (!memory.read(first, bytes_.data(), bytes_.size()))
            throw TornRead();
    }

    // The kernel cuts long names likewise.
    std::string_view at(uint64_t address) const {
        const char *start = &bytes_[address - first_];
        return {start, strnlen(start, longest_name)};
    }

private:
    uint64_t first_;
    std::string bytes_;
};

struct ElfSymbolLayout {
    size_t size;
    Btf::Member name, value;
};

constexpr ElfSymbolLayout wide_symbol{
    sizeof(Elf64_Sym), {0, 4}, {offsetof(Elf64_Sym, st_value), 8}};
constexpr ElfSymbolLayout narrow_symbol{
    sizeof(Elf32_Sym), {0, 4}, {offsetof(Elf32_Sym, st_value), 4}};

} // namespace

ModuleReader::ModuleReader(const Btf &btf)
    : order_(btf.byte_order()), list_(btf, "module", "list"),
      name_(btf.required_member("module", "name")), state_(btf.required_member("module", "state")),
      table_(btf.required_member("module", "kallsyms")),
      core_table_(btf.required_member("module", "core_kallsyms")),
      exports_(btf.required_member("module", "syms")),
      export_count_(btf.required_member("module", "num_syms")),
      build_id_(btf.member("module", "build_id")),
      symbols_(btf.required_member("mod_kallsyms", "symtab")),
      symbol_count_(btf.required_member("mod_kallsyms", "num_symtab")),
      strings_(btf.required_member("mod_kallsyms", "strtab")),
      types_(btf.required_member("mod_kallsyms", "typetab")),
      exports_are_relative_(btf.member("kernel_symbol", "value_offset").has_value()),
      regions_(region_layouts(btf)), live_state_(required_value(btf, "MODULE_STATE_LIVE")),
      unformed_state_(required_value(btf, "MODULE_STATE_UNFORMED")),
      data_rule_(btf.member("module", "mem") ? DataRule::unknown : DataRule::whole_module) {}

std::vector<ModuleReader::RegionLayout> ModuleReader::region_layouts(const Btf &btf) {
    std::vector<RegionLayout> layouts;
    // Linux 6.4, ac3b43283923 ("module: replace module_layout with module_memory")
    if (const std::optional<Member> array = btf.member("module", "mem")) {
        const Member base = btf.required_member("module_memory", "base");
        const Member size = btf.required_member("module_memory", "size");
        const uint32_t stride = btf.size_of("module_memory").value_or(0);
        const auto add = [&](ksymres_region kind, const char *index) {
            const uint32_t at = array->offset + stride * required_value(btf, index);
            layouts.push_back(
                {kind, {at + base.offset, base.size}, {}, {at + size.offset, size.size}});
        };
        add(KSYMRES_REGION_TEXT, "MOD_TEXT");
        add(KSYMRES_REGION_DATA, "MOD_DATA");
        add(KSYMRES_REGION_RODATA, "MOD_RODATA");
        add(KSYMRES_REGION_RO_AFTER_INIT, "MOD_RO_AFTER_INIT");
        add(KSYMRES_REGION_INIT_TEXT, "MOD_INIT_TEXT");
        add(KSYMRES_REGION_INIT_DATA, "MOD_INIT_DATA");
        add(KSYMRES_REGION_INIT_RODATA, "MOD_INIT_RODATA");
        return layouts;
    }
    const auto add = [&](ksymres_region kind, const std::string &layout, const char *from,
                         const char *to) {
        const auto part = [&](const char *name) {
            return btf.required_member("module", layout + '.' + name);
        };
        layouts.push_back(
            {kind, part("base"), from ? std::optional(part(from)) : std::nullopt, part(to)});
    };
    const char *data = btf.member("module", "data_layout") ? "data_layout" : "core_layout";
    add(KSYMRES_REGION_TEXT, "core_layout", nullptr, "text_size");
    add(KSYMRES_REGION_DATA, data, "ro_after_init_size", "size");
    add(KSYMRES_REGION_RODATA, data, "text_size", "ro_size");
    add(KSYMRES_REGION_RO_AFTER_INIT, data, "ro_size", "ro_after_init_size");
    add(KSYMRES_REGION_INIT_TEXT, "init_layout", nullptr, "text_size");
    add(KSYMRES_REGION_INIT_DATA, "init_layout", "ro_size", "size");
    add(KSYMRES_REGION_INIT_RODATA, "init_layout", "text_size", "ro_size");
    return layouts;
}

ModuleInMemory ModuleReader::describe(uint64_t address, const KernelStruct &raw) const {
    ModuleInMemory found{.module = {.name = std::string(raw.text(name_))},
                         .address = address,
                         .table = raw.number(table_),
                         .exports = raw.number(exports_),
                         .export_count = raw.number(export_count_),
                         .formed = raw.number(state_) != unformed_state_};
    if (build_id_)
        found.module.build_id = to_hex(raw.raw(*build_id_));
    // The loader switches tables just before it drops the init regions.
    found.module.complete = found.table == address + core_table_.offset;
    found.live = found.module.complete && raw.number(state_) == live_state_;
    for (const RegionLayout &layout : regions_) {
        const uint64_t base = raw.number(layout.base);
        const Range range = Range::between(base + (layout.from ? raw.number(*layout.from) : 0),
                                           base + raw.number(layout.to));
        if (base != 0 && range.size != 0 &&
            (layout.kind < KSYMRES_REGION_INIT_TEXT || !found.module.complete))
            found.module.regions.push_back({layout.kind, range});
    }
    return found;
}

std::vector<ModuleInMemory> ModuleReader::list(KernelMemory &memory, uint64_t head) const {
    std::vector<ModuleInMemory> modules;
    list_.walk(memory, head, [&](uint64_t address, const KernelStruct &raw) {
        modules.push_back(describe(address, raw));
    });
    return modules;
}

Image ModuleReader::image(KernelMemory &memory, const ModuleInMemory &module) const {
    const KernelStruct table(memory, module.table, core_table_.size, order_);
    const uint64_t count = table.number(symbol_count_);
    if (count == 0 || count > most_symbols)
        throw TornRead();
    const ElfSymbolLayout &layout = table_.size == 8 ? wide_symbol : narrow_symbol;
    const KernelStruct symbols(memory, table.number(symbols_), count * layout.size, order_);
    const KernelStruct types(memory, table.number(types_), count, order_);

    const uint64_t first_name = table.number(strings_);
    const auto name_of = [&](size_t i) {
        return first_name + symbols.number(layout.name, i * layout.size);
    };
    uint64_t last_name = first_name;
    for (size_t i = 0; i < count; ++i)
        last_name = std::max(last_name, name_of(i));
    const Strings names(memory, module.module, first_name, last_name);

    std::vector<Row> rows;
    rows.reserve(count);
    for (size_t i = 0; i < count; ++i) {
        const char type = static_cast<char>(types.number({0, 1}, i));
        const Row row{symbols.number(layout.value, i * layout.size), names.at(name_of(i)),
                      type >= 'A' && type <= 'Z' ? static_cast<char>(type | 0x20) : type};
        if (!row.name.empty())
            rows.push_back(row);
    }
    mark_exports(memory, module, rows);
    Image image = Image::of_module(module.module, SymbolTable::build(rows, 0));
    image.data_rule = data_rule_;
    return image;
}

// Once a module has loaded, its types follow its names.
bool ModuleReader::may_have_name(KernelMemory &memory, const ModuleInMemory &module,
                                 std::string_view text) const {
    const KernelStruct table(memory, module.table, core_table_.size, order_);
    const Range names = Range::between(table.number(strings_), table.number(types_));
    if (!module.module.complete || names.size == 0 || names.size > most_name_bytes)
        return true;
    const std::optional<std::string> bytes = memory.read_bytes(names.start, names.size);
    return !bytes || memmem(bytes->data(), bytes->size(), text.data(), text.size());
}

// In /proc/kallsyms a module's symbol has a capital type exactly if it is among mod->syms.
void ModuleReader::mark_exports(KernelMemory &memory, const ModuleInMemory &module,
                                std::vector<Row> &rows) const {
    if (module.export_count == 0 || module.export_count > most_symbols)
        return;
    // Each has a value, a name and a namespace.
    const uint32_t field_size = exports_are_relative_ ? 4 : table_.size;
    const size_t size = module.export_count * 3 * field_size;
    const KernelStruct exports(memory, module.exports, size, order_);
    const auto pointer_at = [&](size_t at) {
        const uint64_t field = exports.number({0, field_size}, at);
        return exports_are_relative_ ? module.exports + at + static_cast<int32_t>(field) : field;
    };
    std::unordered_multimap<uint64_t, uint64_t> name_by_value;
    uint64_t first_name = UINT64_MAX;
    uint64_t last_name = 0;
    for (size_t at = 0; at < size; at += size_t{3} * field_size) {
        const uint64_t name =
            name_by_value.emplace(pointer_at(at), pointer_at(at + field_size))->second;
        first_name = std::min(first_name, name);
        last_name = std::max(last_name, name);
    }
    const Strings names(memory, module.module, first_name, last_name);
    for (Row &row : rows)
        for (auto [each, end] = name_by_value.equal_range(row.address); each != end; ++each)
            if (names.at(each->second) == row.name && row.type >= 'a' && row.type <= 'z')
                row.type = static_cast<char>(row.type & ~0x20);
}

} // namespace ksr
