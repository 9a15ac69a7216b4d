// SPDX-License-Identifier: MIT
#include "saved/dump/dump.hpp"

#include "kernel/banner.hpp"
#include "kernel/modules.hpp"
#include "kernel/printk_log.hpp"
#include "saved/dump/dump_file.hpp"
#include "saved/dump/flattened_dump.hpp"
#include "saved/dump/memory_search.hpp"
#include "saved/elf/elf_file.hpp"

namespace ksr {
namespace {

void add_bpf_symbols(KernelMap &map, KernelMemory &memory, const Btf &btf, uint64_t head) {
    const Btf::Member start = btf.required_member("bpf_ksym", "start");
    const Btf::Member end = btf.required_member("bpf_ksym", "end");
    const Btf::Member name = btf.required_member("bpf_ksym", "name");
    KernelList(btf, "bpf_ksym", "lnode").walk(memory, head, [&](uint64_t, const KernelStruct &raw) {
        const Range code = Range::between(raw.number(start), raw.number(end));
        if (!raw.text(name).empty())
            map.spans.push_back(
                {code, code.start, code.size, KSYMRES_STATUS_BPF, std::string(raw.text(name))});
    });
    std::vector<Row> rows;
    rows.reserve(map.spans.size());
    for (const Span &span : map.spans)
        rows.push_back({span.start, span.name, 't'});
    if (!rows.empty())
        map.images.push_back(Image::of_module({.name = "bpf"}, SymbolTable::build(rows, 0)));
}

} // namespace

bool is_dump(std::string_view start) {
    using namespace std::string_view_literals;
    if (is_elf(start))
        return start.size() >= dump_magic_size &&
               start.substr(EI_NIDENT, 2) == (start[EI_DATA] == ELFDATA2MSB ? "\0\4"sv : "\4\0"sv);
    // The version that follows these has a NUL, which text has not.
    return is_flattened(start) ||
           ((start.starts_with("KDUMP   ") || start.starts_with("DISKDUMP")) &&
            start.substr(0, 12).find('\0') != start.npos);
}

Dump::Dump(const std::string &path)
    : path_(path), file_(std::make_unique<DumpFile>(path)), info_(file_->vmcoreinfo()),
      target_(file_->target()) {
    target_.text_start = info_.symbol("_stext").value_or(0);
    if (target_.text_start == 0)
        throw Error(EBADMSG, path + " has a damaged VMCOREINFO: it lacks _stext");
}

Dump::~Dump() = default;

bool Dump::read(uint64_t address, void *buffer, size_t size) {
    return file_->read(address, buffer, size);
}

const SymbolTable &Dump::core() {
    if (core_)
        return *core_;
    try {
        const UnpackedKallsyms table = info_.symbol("kallsyms_token_table")
                                           ? read_kallsyms(*this, info_, target_)
                                           : search_for_kallsyms(*this, target_);
        if (table.address_of("_stext") != target_.text_start)
            refuse_packed_kallsyms("it disagrees with VMCOREINFO about _stext");
        return core_.emplace(SymbolTable::build(table.rows, target_.text_start));
    } catch (const Error &error) {
        const std::string cause =
            error.code() == EFAULT ? "; the dump may be cut short (" + file_->problem() + ')' : "";
        throw Error(EBADMSG, path_ + ": " + error.what() + cause);
    }
}

uint64_t Dump::address_of(std::string_view name) {
    const SymbolTable &table = core();
    for (const uint32_t index : table.starting_with(name))
        if (table.name(index) == name)
            return table.address(index);
    return 0;
}

Btf Dump::read_btf() {
    if (address_of("__start_BTF") != 0)
        return Btf::read(*this);
    constexpr uint64_t largest = 64 << 20;
    const Range place = search_for_btf(
        *this, target_, info_.symbol("kallsyms_token_index").value_or(address_of("_etext")));
    std::optional<std::string> bytes = place.size != 0 && place.size <= largest
                                           ? read_bytes(place.start, place.size)
                                           : std::nullopt;
    if (!bytes)
        throw Error(ENOENT, "the kernel has no BTF");
    return Btf(Bytes::from(std::move(*bytes)));
}

void Dump::add_loaded_code(KernelMap &map) {
    const bool has_modules = address_of("load_module") != 0 || address_of("find_module") != 0;
    const Btf btf = read_btf();
    CodeLists lists{address_of("modules"), address_of("bpf_kallsyms")};
    if (has_modules && lists.modules == 0)
        lists = search_for_code_lists(*this, target_, btf, info_.symbol("init_uts_ns").value_or(0));
    if (lists.modules != 0) {
        const ModuleReader reader(btf);
        for (const ModuleInMemory &module : reader.list(*this, lists.modules)) {
            try {
                if (module.formed)
                    map.images.push_back(reader.image(*this, module));
            } catch (const TornRead &) {
                omission_ = path_ + " lacks the symbols of a module: " + module.module.name;
            }
        }
    }
    if (lists.bpf_symbols != 0)
        add_bpf_symbols(map, *this, btf, lists.bpf_symbols);
}

KernelMap Dump::map() {
    KernelMap map{.identity = {.release = release_at(info_.release()),
                               .build_id = info_.build_id(),
                               .text_start = target_.text_start,
                               .target = target_}};
    map.images.push_back(Image::of_core(core()));
    try {
        add_loaded_code(map);
    } catch (const Error &error) {
        omission_ =
            path_ + ": addresses in modules and BPF programs may get no name: " + error.what();
    }
    return map;
}

std::string Dump::log() {
    try {
        return read_printk_log(*this, info_, target_);
    } catch (const Error &error) {
        throw Error(error.code(), path_ + ": " + error.what());
    }
}

} // namespace ksr
