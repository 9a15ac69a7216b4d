// SPDX-License-Identifier: MIT
#include "profile/perf/kernel_names.hpp"

#include "core/grammar.hpp"
#include "host/host.hpp"
#include "profile/perf/same_boot.hpp"
#include "source/open_source.hpp"

namespace ksr {

const Symbolizer &KernelNames::symbols() {
    if (symbols_)
        return *symbols_;
    // What the symbols cannot name today says nothing about the time of a sample.
    SourceOptions source = options_.source;
    source.tells_reasons = false;
    const Symbolizer &opened = symbols_.emplace(source.open(may_have_history_));
    if (options_.on_open)
        options_.on_open(opened);
    require_same_kernel(recording_, opened.kernel());
    uint64_t reference = 0;
    opened.lookup(("vmlinux:" + recording_.reference_name).c_str(),
                  [&](const ksymres_entry &entry) { reference = entry.address; });
    require_same_address(recording_, reference);
    require_same_end(recording_, opened);

    // From kallsyms text, where a module starts is only a guess.
    if (!opened.kernel().boot_id)
        return opened;
    for (const Module &module : opened.modules())
        if (module.text() &&
            compare_builds(recording_, module.name, module.build_id.c_str()) == BuildMatch::same)
            module_starts_[module.name] = module.text()->range.start;
    return opened;
}

bool KernelNames::symbols_are_live() {
    // Of the other files, none has a boot ID.
    const ksymres_backend backend = symbols().backend();
    return symbols().kernel().boot_id && backend != KSYMRES_BACKEND_SNAPSHOT &&
           backend != KSYMRES_BACKEND_VMCORE;
}

LoadTimes &KernelNames::load_times() {
    return load_times_ ? *load_times_ : load_times_.emplace(recording_);
}

// Whether the symbol is this far into the same module, by all that the two sides know.
bool KernelNames::is_in_place(const Symbol &symbol, const LoadedCode &code, uint64_t offset) {
    return symbol.status == KSYMRES_STATUS_MODULE && symbol.module == code.name &&
           (!symbols().kernel().boot_id ||
            (symbol.region == KSYMRES_REGION_TEXT && symbol.image_offset == offset)) &&
           compare_builds(recording_, code.name, symbol.build_id) != BuildMatch::different;
}

// Whether the symbols have that code where the recording has it.
bool KernelNames::still_has(const LoadedCode &code, uint64_t address) {
    if (code.kind == LoadedCode::Kind::module)
        return is_in_place(symbols().resolve(address, KSYMRES_RESOLVE_LOCATE), code,
                           address - code.range.start);
    // The symbols may not know a program's length, but the recording does.
    const Symbol first = symbols().resolve(code.range.start);
    return first.name && first.name == code.name && first.offset == 0 &&
           !(first.flags & KSYMRES_SYMBOL_GUESSED);
}

// Marks the symbol if guesses are wanted, and otherwise withholds it.
Symbol KernelNames::guess(Symbol symbol, const std::string &reason, const std::string &subject) {
    if (symbol.name && !options_.source.guess) {
        reasons_.add(reason + " --guess gives the likely names.", subject);
        return {};
    }
    symbol.flags |= KSYMRES_SYMBOL_GUESSED;
    return symbol;
}

// Since when the symbols' code has been at the address, if that is known and can settle anything.
uint64_t KernelNames::unchanged_since(uint64_t address, const LoadedCode &code) {
    const bool is_module = code.kind == LoadedCode::Kind::module;
    if (!recording_.knows_kernel() || (!is_module && code.unloads == LoadedCode::Unloads::recorded))
        return LoadTimes::never;
    const Symbol today = symbols().resolve(address, KSYMRES_RESOLVE_LOCATE);
    if (still_has(code, address) &&
        (!is_module || compare_builds(recording_, code.name, today.build_id) == BuildMatch::same))
        return LoadTimes::never;
    if (symbols_are_live())
        return today.status == KSYMRES_STATUS_MODULE ? load_times().of_module(today.module)
                                                     : load_times().of_bpf_program_at(address);
    // The running kernel can also speak for a snapshot of itself.
    const char *boot = symbols().kernel().boot_id;
    if (boot && boot == boot_id() && today.build_id && today.status == KSYMRES_STATUS_MODULE &&
        today.module == code.name && today.build_id == module_build_id(code.name))
        return load_times().of_module(code.name);
    return LoadTimes::never;
}

Symbol KernelNames::name_in_core(uint64_t address) {
    if (!recording_.knows_kernel()) {
        reasons_.add("The recording does not say where the kernel was; record with sudo.");
        return {};
    }
    const Symbol symbol = symbols().resolve(address, KSYMRES_RESOLVE_LOCATE);
    if (symbol.status == KSYMRES_STATUS_CORE)
        return symbol;
    reasons_.add("The recording does not say what code was at some addresses. It lacks modules "
                 "that were loaded while it ran, and with --no-bpf-event all BPF programs.");
    return {};
}

Symbol KernelNames::name_in_module(const Use &use, const LoadedCode &module) {
    const uint64_t offset = use.address - module.range.start;
    // The same build may have been loaded again, elsewhere.
    const auto found = module_starts_.find(module.name);
    const uint64_t start = found == module_starts_.end() ? module.range.start : found->second;
    Symbol symbol = symbols().resolve(start + offset, KSYMRES_RESOLVE_LOCATE);
    bool has_left = start != module.range.start;
    const bool fits = is_in_place(symbol, module, offset);
    if (fits && compare_builds(recording_, module.name, symbol.build_id) != BuildMatch::same) {
        has_left =
            !use.is_unchanged && symbols_are_live() && load_times().knows_most_modules_at(use.time);
        if (has_left)
            symbol = name_from_file(use.address, module);
        else if (!use.is_unchanged || !load_times().proves_module_at(module.name, use.time))
            symbol =
                guess(symbol,
                      "Nothing shows that the symbols have the build that perf saw of {}. "
                      "perf record --buildid-all would, unless the symbols are a kallsyms file.",
                      module.name);
    } else if (!fits) {
        has_left = true;
        symbol = name_from_file(use.address, module);
    }
    if (has_left && module.unloads != LoadedCode::Unloads::recorded)
        return guess(symbol,
                     "Other code may have taken the place of {} while perf ran. "
                     "perf record -a -e cycles -e module:module_free would tell.",
                     module.name);
    return symbol;
}

Symbol KernelNames::name_from_file(uint64_t address, const LoadedCode &module) {
    const ModuleFile &file =
        module_files_.try_emplace(&module, recording_, module, symbols_are_live()).first->second;
    const Symbol symbol = file.symbol_at(address);
    if (!symbol.name)
        reasons_.add("The symbols lack the module {} as it was; save a snapshot with the "
                     "recording, and give --snapshot.",
                     module.name);
    else if (!file.is_confirmed())
        return guess(symbol,
                     "Nothing shows that what perf saw was loaded from {}. "
                     "perf record --buildid-all would.",
                     module.path);
    return symbol;
}

Symbol KernelNames::name_from_event(uint64_t address, const LoadedCode &code) {
    const bool is_bpf = code.kind == LoadedCode::Kind::bpf || is_bpf_name(code.name);
    const Symbol symbol{
        .address = address,
        .offset = address - code.range.start,
        .size = code.range.size,
        .name = code.name.c_str(),
        .status = static_cast<uint8_t>(is_bpf ? KSYMRES_STATUS_BPF : KSYMRES_STATUS_UNKNOWN)};
    if (code.unloads == LoadedCode::Unloads::recorded || still_has(code, address))
        return symbol;
    return guess(symbol,
                 code.unloads == LoadedCode::Unloads::lost
                     ? "perf lost records, which may have told of the unloading of {}; record with "
                       "a larger -m or a lower -F."
                     : "Other code may have taken the place of {} while perf ran. "
                       "perf record -a would tell.",
                 code.name);
}

// Nothing if the followed snapshot knows no more than the recording does.
std::optional<KernelNames::Frame> KernelNames::frame_from_history(uint64_t address, uint64_t time,
                                                                  const LoadedCode *code) {
    if (!history_) {
        may_have_history_ = symbols().source().timeline() != nullptr;
        if (!may_have_history_)
            return std::nullopt;
        history_.emplace(symbols(), History::Options());
    }
    Symbol symbol{};
    uint8_t miss = 0;
    history_->resolve(time, {&address, 1}, KSYMRES_RESOLVE_LOCATE, &symbol, &miss);
    if (symbol.name) {
        const auto [known, is_new] = past_frames_.try_emplace(
            {address, symbol.offset, symbol.name, symbol.module, symbol.build_id});
        if (is_new)
            known->second = {profile_.location_of(symbol), true, as_inner_frame(symbol.name)};
        return known->second;
    }
    // perf is not told of a module's unloading, so its word does not fill a gap in the history.
    if (miss == KSYMRES_MISS_OUTSIDE || !code || code->kind != LoadedCode::Kind::module)
        return std::nullopt;
    reasons_.add("Some samples are in a module's init function, or in a module that the "
                 "snapshot did not catch.");
    return Frame{profile_.location_of({FrameKind::kernel, "[unknown]"})};
}

KernelNames::Frame KernelNames::make_frame(const Use &use, const LoadedCode *code) {
    const uint64_t address = use.address;
    if (!recording_.knows_kernel())
        code = nullptr;
    if (code && use.is_unchanged && !still_has(*code, address)) {
        reasons_.add("Other code took the place of a module or BPF program while perf ran. To "
                     "name it, record with -k monotonic under ksymres snapshot --follow.");
        return {profile_.location_of({FrameKind::kernel, "[unknown]"})};
    }
    const bool in_module = code && code->kind == LoadedCode::Kind::module;
    const Symbol symbol = !code       ? name_in_core(address)
                          : in_module ? name_in_module(use, *code)
                                      : name_from_event(address, *code);
    if (symbol.name && *symbol.name)
        return {profile_.location_of(symbol), true, as_inner_frame(symbol.name)};
    if (in_module)
        return {profile_.location_of({FrameKind::module, "[" + code->name + "]", code->name})};
    return {profile_.location_of({FrameKind::kernel, "[unknown]"})};
}

} // namespace ksr
