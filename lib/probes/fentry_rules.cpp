// SPDX-License-Identifier: MIT
#include "probes/fentry_rules.hpp"

#include <algorithm>
#include <array>

namespace ksr {
namespace {

constexpr size_t most_bpf_arguments = 12;

// The trampoline itself calls these functions. The set is a count, and then their IDs.
std::optional<std::vector<uint32_t>> read_denied_ids(const Evidence &evidence) {
    KernelMemory *memory = evidence.kernel.memory();
    const uint64_t set = evidence.symbols.core_address("btf_id_deny");
    const auto count = memory && set != 0 ? memory->read_as<uint32_t>(set) : std::nullopt;
    if (!count || *count > page_size)
        return std::nullopt;
    std::vector<uint32_t> ids(*count);
    if (!memory->read(set + sizeof(uint32_t), ids.data(), ids.size() * sizeof(uint32_t)))
        return std::nullopt;
    return ids;
}

bool is_passable(BtfFunction::Value value) {
    return value.kind == BTF_KIND_PTR || value.kind == BTF_KIND_INT ||
           value.kind == BTF_KIND_ENUM || value.kind == BTF_KIND_ENUM64 || value.is_struct();
}

} // namespace

FentryRules::FentryRules(Evidence &evidence, std::span<const ListedSymbol> functions)
    : evidence_(evidence), has_fentry_(find_support()) {
    if (!has_fentry_.is_yes())
        return;
    const Btf &layouts = *evidence.kernel.layouts();
    searches_own_module_ = layouts.member("bpf_attach_target_info", "tgt_mod").has_value();
    takes_structs_ = layouts.member("btf_func_model", "arg_flags").has_value();
    denied_ids_ = read_denied_ids(evidence);
    for (const ListedSymbol &function : functions)
        names_[function.image].push_back(function.name);
}

Verdict FentryRules::find_support() const {
    // An architecture that has no trampolines keeps the weak default.
    const auto builder = evidence_.symbols.in_core("arch_prepare_bpf_trampoline");
    if (!builder || (builder->type | 0x20) == 'w' ||
        !(evidence_.has_function("register_ftrace_direct") ||
          evidence_.has_function("register_ftrace_direct_multi")))
        return Verdict::no("this kernel has no fentry");
    if (evidence_.kernel.layouts())
        return {};
    return evidence_.symbols.in_core("__start_BTF")
               ? Verdict::unknown("cannot read /sys/kernel/btf/vmlinux")
               : Verdict::no("this kernel has no BTF");
}

const BtfFunctions &FentryRules::btf_of(const Image &image) {
    if (const auto known = btf_.find(&image); known != btf_.end())
        return known->second;
    const BtfFunctions *base =
        image.is_core() ? nullptr : &btf_of(evidence_.symbols.map().images.front());
    Bytes bytes = base ? read_sysfs_btf(image.module.name) : evidence_.kernel.btf();
    return btf_.try_emplace(&image, std::move(bytes), base, names_[&image]).first->second;
}

Verdict FentryRules::fentry(const ListedSymbol &function, const Site &site) {
    if (!has_fentry_.is_yes())
        return has_fentry_;
    const BtfFunctions &btf = btf_of(*function.image);
    if (btf.is_absent() && has_sysfs_btf())
        return Verdict::no("its module has no BTF");
    if (!btf.is_understood())
        return both(site.exists, Verdict::unknown("its BTF cannot be read"));
    const std::optional<BtfFunction> prototype = btf.find(function.name);
    if (!prototype)
        return both(site.exists, Verdict::no("it has no BTF"));
    // With no site the kernel overwrites a 5-byte NOP, even that of a jump label or an alternative.
    Verdict patchable = site.is_usable();
    if (site.exists.is_no() && function.image->is_core() &&
        evidence_.first_instruction(function).starts_with(std::string_view("\x0f\x1f\x44\0\0", 5)))
        patchable = Verdict::unknown("fentry may overwrite a NOP that is no ftrace site");
    return both(both(patchable, is_reached(function)),
                both(is_permitted(function, prototype->id), fits_trampoline(*prototype)));
}

// BTF has no addresses, so the kernel takes the first symbol of the name. Older kernels look for it
// in the core and in all modules, whichever BTF the function came from.
Verdict FentryRules::is_reached(const ListedSymbol &function) {
    const Image *where = searches_own_module_ ? function.image : nullptr;
    return evidence_.symbols.first_named(function.name, where)->address == function.address
               ? Verdict{}
               : Verdict::no("fentry attaches to another symbol of this name");
}

Verdict FentryRules::is_permitted(const ListedSymbol &function, uint32_t id) const {
    if (denied_ids_)
        return std::ranges::count(*denied_ids_, id) == 0
                   ? Verdict{}
                   : Verdict::no("the verifier forbids fentry on it");
    constexpr std::array<std::string_view, 8> ever_denied{
        "___migrate_enable", "migrate_disable",   "migrate_enable",  "rcu_read_unlock_strict",
        "preempt_count_add", "preempt_count_sub", "__rcu_read_lock", "__rcu_read_unlock"};
    return std::ranges::count(ever_denied, function.name) == 0
               ? Verdict{}
               : Verdict::unknown("some kernels forbid fentry on it");
}

Verdict FentryRules::fits_trampoline(const BtfFunction &prototype) {
    const auto &[id, result, arguments] = prototype;
    if (result.kind != BTF_KIND_UNKN && (!is_passable(result) || result.is_struct()))
        return Verdict::no("fentry does not support its return type");
    if (!arguments.empty() && arguments.back().kind == BTF_KIND_UNKN)
        return Verdict::no("fentry does not support variable arguments");
    size_t registers = 0;
    for (const BtfFunction::Value argument : arguments) {
        if (!is_passable(argument) || argument.size == 0 || argument.size > 16 ||
            (argument.is_struct() && !takes_structs_))
            return Verdict::no("fentry does not support the type of one of its arguments");
        registers += (argument.size + 7) / 8;
    }
    constexpr size_t registers_everywhere = 6;
    const bool has_struct = std::ranges::any_of(arguments, &BtfFunction::Value::is_struct);
    if (registers <= registers_everywhere && !has_struct)
        return {};
    if (arguments.size() > most_bpf_arguments ||
        (evidence_.is_x86_64() && registers > most_registers()))
        return Verdict::no("it has more arguments than this kernel's fentry takes");
    return evidence_.is_x86_64()
               ? Verdict{}
               : Verdict::unknown("fentry may not take its arguments on this architecture");
}

// The x86-64 trampoline gained save_args() when it learned of arguments on the stack. In case that
// function was inlined, tcx shows the same: it joined BPF a few days later.
size_t FentryRules::most_registers() {
    if (!most_registers_)
        most_registers_ = evidence_.has_function("save_args") ||
                                  evidence_.kernel.layouts()->enum_value("BPF_TCX_INGRESS")
                              ? most_bpf_arguments
                              : 6;
    return *most_registers_;
}

} // namespace ksr
