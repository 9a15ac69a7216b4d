// SPDX-License-Identifier: MIT
#include "lines/line_resolver.hpp"

#include "base/hex.hpp"
#include "core/module_name.hpp"

#include <algorithm>

namespace ksr {
namespace {

// This many scattered addresses touch so many units that reading them all costs little more.
constexpr size_t bulk_size = 1000;
// A caller who asks for a few addresses at a time may have a deadline, as perf has.
constexpr size_t patient_batch_size = 16;
// A file that was being copied may soon be whole again.
constexpr std::chrono::seconds rewrite_delay{1};

} // namespace

LineResolver::Slot &LineResolver::slot_for(const char *module, const char *build_id) {
    key_.assign(module ? module : "");
    std::string_view loaded;
    if (!(build_id && *build_id) && finder_.assumes_this_boot() && is_plain_name(key_)) {
        const auto [known, is_new] = loaded_build_ids_.try_emplace(key_);
        if (is_new)
            known->second = loaded_build_id(kernel_spelling(key_));
        loaded = known->second;
    }
    key_.append(1, '\0').append(build_id ? build_id : "").append(1, '\0').append(loaded);
    Slot &slot = slots_[key_];
    if (slot.image || std::chrono::steady_clock::now() < slot.next_search)
        return slot;
    Finder::Search search{module ? module : "",
                          slot.lost_build_id.value_or(build_id ? build_id : ""),
                          std::string(loaded), module && out_of_tree.contains(module)};
    slot.image = finder_.find(search);
    slot.is_proven = (build_id && *build_id) || search.symbols;
    slot.next_search =
        std::chrono::steady_clock::now() + (slot.lost_build_id ? rewrite_delay : retry_delay);
    if (!slot.image && !std::exchange(slot.was_missed, true))
        missing_.add(std::move(search));
    return slot;
}

LineResolver::Slot &LineResolver::slot_for_file(const char *path) {
    Slot &slot = files_[path];
    if (!slot.image && !slot.lost_build_id)
        slot.image = finder_.open(path);
    if (slot.image || std::chrono::steady_clock::now() < slot.next_search)
        return slot;
    slot.next_search = std::chrono::steady_clock::now() + rewrite_delay;
    try {
        if (auto image = finder_.open(path); image->build_id() == slot.lost_build_id)
            slot.image = std::move(image);
    } catch (const Error &error) {
        if (error.code() == ENOMEM)
            throw;
    }
    if (!slot.image && !std::exchange(slot.was_missed, true))
        notices_.warn(std::string(path) +
                      " is no longer the same build, so it gives no more lines");
    return slot;
}

bool LineResolver::retire_readers_of(const FileChanged &change) {
    const size_t before = retired_.size();
    for (auto *slots : {&slots_, &files_})
        for (auto &[key, slot] : *slots) {
            if (!slot.image || !slot.image->reads(change.path()))
                continue;
            slot.next_search = {};
            slot.lost_build_id = slot.image->build_id();
            if (slot.lost_build_id->empty()) {
                slot.next_search = std::chrono::steady_clock::time_point::max();
                notices_.warn(std::string(change.what()) +
                              ", and has no build ID, so it gives no more lines");
            }
            retired_.push_back(std::move(slot.image));
        }
    return retired_.size() != before;
}

void LineResolver::count_question(Slot &slot, size_t batch_size) const {
    if (slot.image &&
        ((++slot.questions >= bulk_size && batch_size >= patient_batch_size) || always_index_))
        slot.image->build_index();
}

void LineResolver::report_mismatch(Slot &slot, const ksymres_symbol &symbol) {
    // Without a size, a name can as well be from user space or a module. A size can be cut short.
    if ((symbol.flags & KSYMRES_SYMBOL_NO_SIZE) || symbol.offset >= symbol.size ||
        (matches_.namesake && hex(matches_.namesake->extent).starts_with(hex(symbol.size)) &&
         matches_.namesake->extent != symbol.size))
        return;
    if (matches_.namesake && !slot.is_proven)
        slot.wrong_for_boot = boot;
    if (std::exchange(matches_.namesake ? slot.was_mismatched : slot.lacked_name, true))
        return;
    const std::string name = symbol.name;
    const std::string &label = slot.image->label();
    if (!matches_.namesake)
        return notices_.warn(label + " has no " + name + ", so that frame gets no lines");
    const uint64_t size = matches_.namesake->extent;
    const std::string difference =
        name + (size == symbol.size
                    ? " is at another address in it"
                    : " is " + hex(size) + " bytes long in it, not " + hex(symbol.size));
    notices_.warn(slot.is_proven
                      ? label + " gives no lines for one frame: " + difference
                      : label + " is from another build, and is not used: " + difference);
}

void LineResolver::enqueue(DebugImage &image, uint64_t address, ksymres_source &answer) {
    if (&image != queue_.image)
        answer_queue();
    queue_.image = &image;
    queue_.addresses.push_back(address);
    queue_.answers.push_back(&answer);
}

void LineResolver::answer_queue() {
    queue_.frames.resize(queue_.addresses.size());
    if (queue_.image)
        queue_.image->find(queue_.addresses, queue_.frames.data());
    for (size_t i = 0; i < queue_.frames.size(); ++i)
        pool_.prepend(*queue_.answers[i], queue_.frames[i]);
    queue_.clear();
}

void LineResolver::find_in(Slot &slot, const ksymres_symbol &symbol, ksymres_source &answer) {
    if (!slot.image) {
        answer.status = KSYMRES_SOURCE_NO_DEBUG_FILE;
        return;
    }
    DebugImage &image = *slot.image;
    const bool is_same_build = symbol.build_id && *symbol.build_id;
    if (const auto address = image.layout().from_core_offset(symbol); address && is_same_build)
        return enqueue(image, *address, answer);
    if (!symbol.name) {
        if (symbol.module && symbol.region == KSYMRES_REGION_TEXT)
            if (const auto address = image.layout().from_module_offset(symbol.image_offset))
                enqueue(image, *address, answer);
        return;
    }

    image.symbols().match(symbol, matches_);
    if (matches_.starts.empty()) {
        report_mismatch(slot, symbol);
        answer.status = matches_.namesake ? KSYMRES_SOURCE_MISMATCH : KSYMRES_SOURCE_NO_SYMBOL;
    }
    for (auto start = matches_.starts.rbegin(); start != matches_.starts.rend(); ++start)
        enqueue(image, *start + symbol.offset, answer);
}

void LineResolver::find(std::span<const ksymres_symbol> symbols,
                        std::span<ksymres_source> sources) {
    retrying([&] { find_once(symbols, sources); });
}

void LineResolver::find_once(std::span<const ksymres_symbol> symbols,
                             std::span<ksymres_source> sources) {
    batch_slots_.assign(symbols.size(), nullptr);
    loaded_build_ids_.clear();
    const ksymres_symbol *previous = nullptr;
    Slot *slot = nullptr;
    for (size_t i = 0; i < symbols.size(); ++i) {
        const ksymres_symbol &symbol = symbols[i];
        if ((symbol.status != KSYMRES_STATUS_CORE && symbol.status != KSYMRES_STATUS_MODULE) ||
            (symbol.flags & KSYMRES_SYMBOL_FREED))
            continue;
        if (!previous || previous->module != symbol.module || previous->build_id != symbol.build_id)
            slot = &slot_for(symbol.module, symbol.build_id);
        previous = &symbol;
        batch_slots_[i] = slot;
        count_question(*slot, symbols.size());
    }
    missing_.report();

    bpf_.start_batch();
    queue_.clear();
    for (size_t i = 0; i < symbols.size(); ++i) {
        sources[i] = {};
        if (batch_slots_[i])
            find_in(*batch_slots_[i], symbols[i], sources[i]);
        else if (symbols[i].status == KSYMRES_STATUS_BPF && symbols[i].name &&
                 finder_.is_for_running_release())
            sources[i] = bpf_.find(symbols[i], pool_);
    }
    answer_queue();
    // One frame that does not fit shows that the others fit only by chance.
    for (size_t i = 0; i < symbols.size(); ++i)
        if (sources[i].frame && batch_slots_[i] && batch_slots_[i]->wrong_for_boot == boot)
            sources[i] = {nullptr, nullptr, KSYMRES_SOURCE_MISMATCH};
}

void LineResolver::find_addresses(const char *path, const char *section,
                                  std::span<const uint64_t> addresses,
                                  std::span<ksymres_source> sources) {
    retrying([&] {
        Slot &slot = path ? slot_for_file(path) : slot_for(nullptr, nullptr);
        missing_.report();
        find_addresses_in(slot, section, addresses, sources);
    });
}

void LineResolver::find_addresses_in(Slot &slot, const char *section,
                                     std::span<const uint64_t> addresses,
                                     std::span<ksymres_source> sources) {
    if (!slot.image || slot.wrong_for_boot == boot) {
        std::fill(sources.begin(), sources.end(),
                  ksymres_source{nullptr, nullptr, KSYMRES_SOURCE_NO_DEBUG_FILE});
        return;
    }

    const SymbolMap &symbols = slot.image->layout();
    const SymbolMap::Section *within = section ? symbols.section_named(section) : nullptr;
    if (section && !within)
        throw Error(ENOENT, slot.image->label() + " has no section " + section);
    for (size_t i = 0; i < addresses.size(); ++i)
        count_question(slot, addresses.size());

    const auto place = [&](uint64_t address) -> std::optional<uint64_t> {
        if (!within)
            return symbols.from_file_address(address);
        return address < within->size ? std::optional(within->address + address) : std::nullopt;
    };
    queue_.clear();
    for (size_t i = 0; i < addresses.size(); ++i) {
        sources[i] = {};
        if (const auto address = place(addresses[i]))
            enqueue(*slot.image, *address, sources[i]);
    }
    answer_queue();

    for (size_t i = 0; i < addresses.size(); ++i) {
        const auto address = sources[i].frame ? std::nullopt : place(addresses[i]);
        if (const char *name = address ? slot.image->name_at(*address) : nullptr)
            sources[i].frame =
                &bare_frames_.try_emplace(name, ksymres_frame{nullptr, name}).first->second;
    }
}

} // namespace ksr
