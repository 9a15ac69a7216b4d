// SPDX-License-Identifier: MIT
#include "live/ebpf/module_copies.hpp"

#include "kernel/data_rule.hpp"
#include "live/ebpf/guarded_sprint.hpp"

#include <algorithm>

namespace ksr {
namespace {

// All that can change while the tree does not.
uint64_t stage_of(const ModuleInMemory &module) {
    return add_to_fingerprint(module.table, module.formed + module.live);
}

} // namespace

ModuleCopies::ModuleCopies(BpfMemory &memory, const Btf &btf)
    : memory_(memory), freed_reader_(memory, btf) {
    if (memory.kernel_lacks_modules())
        return;
    tree_ = variable_address(memory, "mod_tree") +
            btf.required_member("mod_tree_root", "root.seq").offset;
    head_ = variable_address(memory, "modules");
    reader_.emplace(btf);
}

bool ModuleCopies::is_unchanged(uint64_t sequence) {
    GuardedMemory memory(memory_, {tree_, sequence});
    return sequence == sequence_ &&
           (last_poll_.settled || std::ranges::all_of(modules_, [&](const ModuleInMemory &module) {
                return module.live ||
                       stage_of(reader_->at(memory, module.address)) == stage_of(module);
            }));
}

PollResult ModuleCopies::poll(bool counter_moved) {
    if (!reader_)
        return {};
    const uint64_t sequence = read_sequence(memory_, tree_);
    // The module_free tracepoint fires before the module leaves the tree.
    if (!counter_moved && !is_outdated_ && is_unchanged(sequence))
        return last_poll_;

    GuardedMemory memory(memory_, {tree_, sequence});
    std::vector<ModuleInMemory> modules = reader_->list(memory, head_);
    PollResult result{add_to_fingerprint(1, sequence)};
    for (const ModuleInMemory &module : modules) {
        result.fingerprint = add_to_fingerprint(result.fingerprint, stage_of(module));
        result.settled &= module.live;
    }
    is_outdated_ = false;
    if (std::exchange(last_poll_, result).fingerprint == result.fingerprint)
        return result;

    sequence_ = sequence;
    modules_ = std::move(modules);
    images_.assign(modules_.size(), std::nullopt);
    freed_.reset();
    places_.clear();
    for (size_t i = 0; i < modules_.size(); ++i)
        for (const Region &region : modules_[i].module.regions)
            if (modules_[i].formed)
                places_.push_back({region.range, i});
    std::ranges::sort(places_, {}, [](const Place &place) { return place.region.start; });
    return result;
}

const ModuleCopies::Place *ModuleCopies::place_of(uint64_t address) const {
    const auto above = std::ranges::upper_bound(
        places_, address, {}, [](const Place &place) { return place.region.start; });
    return above != places_.begin() && above[-1].region.contains(address) ? &above[-1] : nullptr;
}

Image &ModuleCopies::image(size_t module) {
    GuardedMemory memory(memory_, {tree_, *sequence_});
    if (!images_[module])
        images_[module] = reader_->image(memory, modules_[module]);
    return *images_[module];
}

const Image &ModuleCopies::image_with_data_rule(size_t module) {
    Image &found = image(module);
    if (found.data_rule == DataRule::unknown) {
        if (data_rule_ == DataRule::unknown && may_probe_)
            find_data_rule();
        found.data_rule = data_rule_;
    }
    return found;
}

void ModuleCopies::find_data_rule() try {
    GuardedSprint sprint;
    const auto kernel_size = [&](uint64_t address) {
        return sprint.size_at(address, {tree_, *sequence_});
    };
    bool has_live = false;
    for (size_t i = 0; i < modules_.size() && data_rule_ == DataRule::unknown; ++i) {
        has_live |= modules_[i].live;
        if (modules_[i].live)
            data_rule_ = probe_data_rule(image(i), kernel_size);
    }
    may_probe_ = !has_live;
} catch (const TornRead &) {
    throw;
} catch (const Error &) {
    may_probe_ = false; // the process has given up the right to load programs
}

Answer ModuleCopies::find(uint64_t address) {
    const Place &place = *place_of(address);
    const Region *text = modules_[place.module].module.text();
    const bool is_text = text && text->range.contains(address);
    return (is_text ? image(place.module) : image_with_data_rule(place.module))
        .find(address, place.region);
}

const Span *ModuleCopies::find_freed(uint64_t address) {
    if (modules_.empty())
        return nullptr;
    GuardedMemory memory(memory_, {tree_, *sequence_});
    if (!freed_) {
        std::vector<Span> functions = freed_reader_.read(memory, modules_);
        // An unloading module frees its ftrace list before it leaves the tree.
        for (const ModuleInMemory &module : modules_) {
            if (!functions.empty() && module.live && !reader_->at(memory, module.address).live) {
                is_outdated_ = true;
                throw TornRead();
            }
        }
        freed_ = std::move(functions);
    }
    const auto found = std::ranges::find_if(
        *freed_, [&](const Span &function) { return function.reach.contains(address); });
    return found != freed_->end() ? &*found : nullptr;
}

std::vector<Module> ModuleCopies::list(std::string_view name) const {
    std::vector<Module> found;
    for (const ModuleInMemory &each : modules_)
        if (each.formed && (name.empty() || each.module.name == name))
            found.push_back(each.module);
    return found;
}

std::vector<Image> ModuleCopies::images(const Scope &scope) {
    GuardedMemory memory(memory_, {tree_, sequence_.value_or(0)});
    std::vector<Image> found;
    for (size_t i = 0; i < modules_.size(); ++i)
        if (modules_[i].formed && scope.module(modules_[i].module.name) &&
            (images_[i] || scope.prefix.empty() ||
             reader_->may_have_name(memory, modules_[i], scope.prefix)))
            found.push_back(scope.details ? image_with_data_rule(i) : image(i));
    return found;
}

} // namespace ksr
