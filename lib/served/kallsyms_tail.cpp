// SPDX-License-Identifier: MIT
#include "served/kallsyms_tail.hpp"

#include "live/ebpf/loading.hpp"
#include "served/kallsyms_line.hpp"

namespace ksr {
namespace {

uint64_t read_member(KernelMemory &memory, uint64_t address, Btf::Member member) {
    return KernelStruct(memory, address + member.offset, member.size, std::endian::native)
        .number({0, member.size});
}

template <class Put>
std::string text_of(Put put) {
    std::string text;
    Output output(text);
    put(output);
    output.flush();
    return text;
}

} // namespace

// A kernel that has a type has its list too, so a list that cannot be found is an error.
KallsymsTail::KallsymsTail(KernelMemory &memory, const Btf &btf)
    : bpf_{variable_address(memory, "bpf_kallsyms"),
           variable_address(memory, "bpf_tree"),
           variable_address(memory, "bpf_jit_harden"),
           variable_address(memory, "bpf_jit_kallsyms"),
           {btf, "bpf_ksym", "lnode"},
           btf.required_member("bpf_ksym", "start"),
           btf.required_member("bpf_ksym", "name"),
           btf.required_member("bpf_prog_aux", "ksym"),
           btf.required_member("bpf_prog_aux", "refcnt")} {
    if (memory.address_of("mod_tree") != 0 && btf.size_of("ftrace_mod_map"))
        freed_init_ = {variable_address(memory, "ftrace_mod_maps"),
                       {btf, "ftrace_mod_map", "list"},
                       {btf, "ftrace_mod_func", "list"},
                       btf.required_member("ftrace_mod_map", "mod"),
                       btf.required_member("module", "name"),
                       btf.required_member("ftrace_mod_map", "funcs"),
                       btf.required_member("ftrace_mod_func", "name"),
                       btf.required_member("ftrace_mod_func", "ip")};
    if (btf.size_of("ftrace_page"))
        trampolines_ = {variable_address(memory, "ftrace_ops_trampoline_list"),
                        {btf, "ftrace_ops", "list"},
                        btf.required_member("ftrace_ops", "trampoline")};
    if (btf.size_of("kprobe_insn_page"))
        kprobes_ = {{variable_address(memory, "kprobe_insn_slots"),
                     memory.address_of("kprobe_optinsn_slots")},
                    {btf, "kprobe_insn_page", "list"},
                    btf.required_member("kprobe_insn_cache", "pages"),
                    btf.required_member("kprobe_insn_cache", "sym"),
                    btf.required_member("kprobe_insn_page", "insns")};
}

void KallsymsTail::put_ftrace_lines(Output &output, KernelMemory &memory) const {
    if (const std::optional<FreedInit> &freed = freed_init_)
        freed->maps.walk(memory, freed->head, [&](uint64_t address, const KernelStruct &map) {
            const KernelStruct module(memory, map.number(freed->module) + freed->module_name.offset,
                                      freed->module_name.size, std::endian::native);
            std::vector<std::pair<uint64_t, std::string>> functions;
            freed->functions.walk(memory, address + freed->first_function.offset,
                                  [&](uint64_t, const KernelStruct &function) {
                                      functions.emplace_back(
                                          function.number(freed->address),
                                          read_string(memory, function.number(freed->name)));
                                  });
            // ftrace_mod_get_kallsym() gives the first one twice, and leaves out the last.
            for (size_t line = 0; line < functions.size(); ++line) {
                const auto &[start, name] = functions[line == 0 ? 0 : line - 1];
                put_kallsyms_line(output, {start, name, 'T'},
                                  module.text({0, freed->module_name.size}));
            }
        });
    if (const std::optional<Trampolines> &trampolines = trampolines_)
        trampolines->list.walk(memory, trampolines->head, [&](uint64_t, const KernelStruct &ops) {
            if (const uint64_t address = ops.number(trampolines->address); address != 0)
                put_kallsyms_line(output, {address, "ftrace_trampoline", 't'}, "__builtin__ftrace");
        });
}

void KallsymsTail::put_kprobe_lines(Output &output, KernelMemory &memory) const {
    if (!kprobes_)
        return;
    const KprobePages &pages = *kprobes_;
    for (const uint64_t cache : pages.caches) {
        if (cache == 0)
            continue;
        std::string name;
        pages.list.walk(memory, cache + pages.first_page.offset,
                        [&](uint64_t, const KernelStruct &page) {
                            if (name.empty())
                                name = read_string(memory, read_member(memory, cache, pages.name));
                            put_kallsyms_line(output, {page.number(pages.address), name, 't'},
                                              "__builtin__kprobes");
                        });
    }
}

void KallsymsTail::put_bpf_lines(Output &output, BpfMemory &copier) const {
    if (copier.read_as<int>(bpf_.hardened) != 0 || copier.read_as<int>(bpf_.listed) != 1)
        return;
    const uint64_t own = copier.program_address();
    GuardedMemory memory(copier, {bpf_.tree, read_sequence(copier, bpf_.tree)});
    bpf_.list.walk(memory, bpf_.head, [&](uint64_t at, const KernelStruct &symbol) {
        const Row row{symbol.number(bpf_.address), symbol.text(bpf_.name), 't'};
        const bool is_closed =
            is_own_program(row.name) &&
            read_member(memory, at - bpf_.symbol_in_program.offset, bpf_.references) == 0;
        if (row.address != own && !is_closed)
            put_kallsyms_line(output, row, "bpf");
    });
}

// The lists of ftrace and kprobes have no sequence count, so two readings of them must agree.
std::string KallsymsTail::read_once(BpfMemory &copier) const {
    const auto ftrace = [&](Output &output) { put_ftrace_lines(output, copier); };
    const auto kprobes = [&](Output &output) { put_kprobe_lines(output, copier); };
    const std::string before = text_of(ftrace);
    const std::string after = text_of(kprobes);
    const std::string between = text_of([&](Output &output) { put_bpf_lines(output, copier); });
    if (text_of(ftrace) != before || text_of(kprobes) != after)
        throw TornRead();
    return before + between + after;
}

std::string KallsymsTail::read(BpfMemory &copier) const {
    constexpr int attempts = 4;
    for (int attempt = 1;; ++attempt) {
        try {
            return read_once(copier);
        } catch (const TornRead &) {
            if (attempt == attempts)
                throw;
        }
    }
}

} // namespace ksr
