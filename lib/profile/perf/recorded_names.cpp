// SPDX-License-Identifier: MIT
#include "profile/perf/recorded_names.hpp"

#include "core/grammar.hpp"
#include "host/host.hpp"
#include "oops/text/return_address.hpp"
#include "profile/perf/same_boot.hpp"
#include "source/open_source.hpp"

namespace ksr {

const Symbolizer &RecordedNames::symbols() {
    if (symbols_)
        return *symbols_;
    const Symbolizer &opened = symbols_.emplace(open_symbols_(may_have_history_));
    require_same_kernel(recording_, opened.kernel());
    uint64_t reference = 0;
    opened.lookup(("vmlinux:" + recording_.reference_name).c_str(),
                  [&](const ksymres_entry &entry) { reference = entry.address; });
    require_same_address(recording_, reference);

    // From kallsyms text, where a module starts is only a guess.
    if (!opened.kernel().boot_id)
        return opened;
    for (const Module &module : opened.modules())
        if (module.text() &&
            compare_builds(recording_, module.name, module.build_id.c_str()) == Builds::same)
            module_starts_[module.name] = module.text()->range.start;
    return opened;
}

bool RecordedNames::symbols_are_live() {
    // Of the other files, none has a boot ID.
    const ksymres_backend backend = symbols().backend();
    return symbols().kernel().boot_id && backend != KSYMRES_BACKEND_SNAPSHOT &&
           backend != KSYMRES_BACKEND_VMCORE;
}

LoadTimes &RecordedNames::load_times() {
    return load_times_ ? *load_times_ : load_times_.emplace(recording_);
}

// Whether the symbol is this far into the same code, by all that the two sides know.
bool RecordedNames::is_in_place(const Symbol &symbol, const LoadedCode &code, uint64_t offset) {
    if (code.kind != LoadedCode::Kind::module)
        return symbol.name && symbol.name == code.name && symbol.offset == offset;
    return symbol.status == KSYMRES_STATUS_MODULE && symbol.module == code.name &&
           (!symbols().kernel().boot_id ||
            (symbol.region == KSYMRES_REGION_TEXT && symbol.image_offset == offset)) &&
           compare_builds(recording_, code.name, symbol.build_id) != Builds::different;
}

// Since when the symbols' code has been at the address, if that is known and can settle anything.
uint64_t RecordedNames::unchanged_since(uint64_t address, const LoadedCode &code) {
    const bool is_module = code.kind == LoadedCode::Kind::module;
    if (!recording_.knows_kernel() || (!is_module && code.doubt == LoadedCode::Doubt::none))
        return LoadTimes::never;
    const Symbol today = symbols().resolve(address, KSYMRES_RESOLVE_LOCATE);
    if (is_in_place(today, code, address - code.range.start) &&
        (!is_module || compare_builds(recording_, code.name, today.build_id) == Builds::same))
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

Symbol RecordedNames::name_in_core(uint64_t address) {
    if (!recording_.knows_kernel()) {
        reasons_.insert("The recording does not say where the kernel was; record with sudo.");
        return {};
    }
    const Symbol symbol = symbols().resolve(address, KSYMRES_RESOLVE_LOCATE);
    if (symbol.status == KSYMRES_STATUS_CORE)
        return symbol;
    reasons_.insert("The recording does not say what code was at some addresses. It lacks modules "
                    "that were loaded while it ran, and with --no-bpf-event all BPF programs.");
    return {};
}

Symbol RecordedNames::name_in_module(const Question &question, const LoadedCode &module) {
    const uint64_t offset = question.address - module.range.start;
    // The same build may have been loaded again, elsewhere.
    const auto found = module_starts_.find(module.name);
    const uint64_t start = found == module_starts_.end() ? module.range.start : found->second;
    Symbol symbol = symbols().resolve(start + offset, KSYMRES_RESOLVE_LOCATE);
    bool has_left = start != module.range.start;
    const bool fits = is_in_place(symbol, module, offset);
    if (fits && compare_builds(recording_, module.name, symbol.build_id) != Builds::same) {
        has_left = !question.is_as_today && symbols_are_live() &&
                   load_times().knows_most_modules_at(question.time);
        if (has_left)
            symbol = name_from_file(question.address, module);
        else if (!question.is_as_today ||
                 !load_times().proves_module_at(module.name, question.time))
            assumptions_.add(Assumptions::same_build, module.name);
    } else if (!fits) {
        has_left = true;
        symbol = name_from_file(question.address, module);
    }
    if (has_left && module.doubt != LoadedCode::Doubt::none)
        assumptions_.add(Assumptions::module_stayed, module.name);
    return symbol;
}

Symbol RecordedNames::name_from_file(uint64_t address, const LoadedCode &module) {
    const ModuleFile &file =
        module_files_.try_emplace(&module, recording_, module, symbols_are_live()).first->second;
    const Symbol symbol = file.symbol_at(address);
    if (!symbol.name)
        reasons_.insert("The symbols lack the module " + module.name +
                        " as it was; save a snapshot with the recording, and give --snapshot.");
    else if (!file.is_confirmed())
        assumptions_.add(Assumptions::same_file, module.path);
    return symbol;
}

Symbol RecordedNames::name_from_event(uint64_t address, const LoadedCode &code) {
    if (code.doubt != LoadedCode::Doubt::none &&
        !is_in_place(symbols().resolve(address), code, address - code.range.start)) {
        if (code.doubt == LoadedCode::Doubt::lost_records) {
            reasons_.insert("perf lost records, which may have told of other BPF programs; record "
                            "with a larger -m or a lower -F.");
            return {};
        }
        assumptions_.add(Assumptions::program_stayed, code.name);
    }
    const bool is_bpf = code.kind == LoadedCode::Kind::bpf || is_bpf_name(code.name);
    return {.address = address,
            .offset = address - code.range.start,
            .size = code.range.size,
            .name = code.name.c_str(),
            .status = static_cast<uint8_t>(is_bpf ? KSYMRES_STATUS_BPF : KSYMRES_STATUS_UNKNOWN)};
}

// Nothing where the recording knows as much.
std::optional<RecordedNames::Frame>
RecordedNames::frame_from_history(uint64_t address, uint64_t time, const LoadedCode *code) {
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
            known->second = {profile_.location_of(symbol), true, is_interrupt_entry(symbol.name)};
        return known->second;
    }
    // perf hears of no module that goes.
    if (miss == KSYMRES_MISS_OUTSIDE || !code || code->kind != LoadedCode::Kind::module)
        return std::nullopt;
    reasons_.insert("Some samples are in a module's init function, or in a module that the "
                    "snapshot did not catch.");
    return Frame{profile_.location_of({FrameKind::kernel, "[unknown]"})};
}

RecordedNames::Frame RecordedNames::make_frame(const Question &question, const LoadedCode *code) {
    const uint64_t address = question.address;
    if (!recording_.knows_kernel())
        code = nullptr;
    if (code && question.is_as_today &&
        !is_in_place(symbols().resolve(address, KSYMRES_RESOLVE_LOCATE), *code,
                     address - code->range.start)) {
        reasons_.insert("Other code took the place of a module or BPF program while perf ran. To "
                        "name it, record with -k monotonic under ksymres snapshot --follow.");
        return {profile_.location_of({FrameKind::kernel, "[unknown]"})};
    }
    const bool in_module = code && code->kind == LoadedCode::Kind::module;
    const Symbol symbol = !code       ? name_in_core(address)
                          : in_module ? name_in_module(question, *code)
                                      : name_from_event(address, *code);
    if (symbol.name && *symbol.name)
        return {profile_.location_of(symbol), true, is_interrupt_entry(symbol.name)};
    if (in_module)
        return {profile_.location_of({FrameKind::module, "[" + code->name + "]", code->name})};
    return {profile_.location_of({FrameKind::kernel, "[unknown]"})};
}

std::string RecordedNames::reasons() const {
    std::string text;
    for (const std::string &reason : reasons_)
        text += "\n  " + reason;
    return text;
}

} // namespace ksr
