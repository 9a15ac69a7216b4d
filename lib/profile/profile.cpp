// SPDX-License-Identifier: MIT
#include "profile/profile.hpp"

namespace ksr {
namespace {

Function function_of(const ksymres_symbol &symbol) {
    const FrameKind kind = kind_of(symbol);
    return {kind, symbol.name, kind == FrameKind::module && symbol.module ? symbol.module : "",
            (symbol.flags & KSYMRES_SYMBOL_GUESSED) != 0};
}

} // namespace

FrameKind kind_of(const ksymres_symbol &symbol) {
    if (symbol.status == KSYMRES_STATUS_BPF)
        return FrameKind::bpf;
    return symbol.status == KSYMRES_STATUS_MODULE ? FrameKind::module : FrameKind::kernel;
}

std::string Function::label() const {
    std::string text(name);
    if (!object.empty() && !is_nameless())
        text.append(" [").append(object.substr(object.rfind('/') + 1)).append("]");
    return text.append(guess_mark());
}

std::string name_for_file(std::string_view path) {
    const std::string name(path.empty() ? "unknown" : path.substr(path.rfind('/') + 1));
    return name.starts_with('[') ? name : "[" + name + "]";
}

uint32_t Profile::index_of(Function function) {
    if (const auto known = function_indexes_.find(function); known != function_indexes_.end())
        return known->second;
    for (std::string_view *text : {&function.name, &function.object})
        *text = {strings_.intern(*text), text->size()};
    functions_.push_back(function);
    return function_indexes_[function] = functions_.size() - 1;
}

uint32_t Profile::location_of(Function function, bool is_inlined) {
    const uint32_t index = index_of(function);
    const auto [shared, is_new] =
        shared_locations_.try_emplace({index, is_inlined}, locations_.size());
    if (is_new)
        locations_.push_back({{{index, is_inlined}}});
    return shared->second;
}

uint32_t Profile::location_of(const ksymres_symbol &symbol) {
    if (!keeps_positions_)
        return location_of(function_of(symbol));
    locations_.emplace_back();
    rename(locations_.size() - 1, symbol);
    return locations_.size() - 1;
}

uint32_t Profile::location_in_file(Function function, std::string_view build_id, uint64_t offset) {
    if (!keeps_positions_)
        return location_of(function);
    locations_[add_location(function)].symbol = {.build_id = strings_.intern(build_id),
                                                 .image_offset = offset,
                                                 .region = KSYMRES_REGION_TEXT};
    return locations_.size() - 1;
}

uint32_t Profile::add_location(Function function) {
    locations_.push_back({{{index_of(function)}}});
    return locations_.size() - 1;
}

void Profile::rename(uint32_t location, const ksymres_symbol &symbol) {
    Location &renamed = locations_[location] = {{{index_of(function_of(symbol))}}, symbol};
    renamed.symbol.name = copy_of(symbol.name);
    renamed.symbol.module = copy_of(symbol.module);
    renamed.symbol.build_id = copy_of(symbol.build_id);
}

void Profile::add_lines(const Lines &lines) {
    std::vector<ksymres_symbol> symbols;
    symbols.reserve(locations_.size());
    for (const Location &location : locations_)
        symbols.push_back(location.symbol.name ? location.symbol : ksymres_symbol{});
    std::vector<ksymres_source> sources;
    lines.find(symbols, sources);

    for (size_t i = 0; i < locations_.size(); ++i) {
        // Namesakes that fit equally well would make the lines a guess.
        if (!sources[i].frame || sources[i].other)
            continue;
        std::vector<Call> &calls = locations_[i].calls;
        // It keeps the symbol's name, which may have a suffix that the source does not.
        const uint32_t outermost = calls.back().function;
        Function inlined = functions_[outermost];
        calls.clear();
        for (const ksymres_frame *frame = sources[i].frame; frame; frame = frame->caller) {
            inlined.name = frame->function ? frame->function : "??";
            calls.push_back({frame->caller ? index_of(inlined) : outermost,
                             frame->caller != nullptr, frame->line, copy_of(frame->file)});
        }
    }
}

} // namespace ksr
