// SPDX-License-Identifier: MIT
#include "live/history/module_follower.hpp"

#include "base/error.hpp"
#include "host/proc_modules.hpp"
#include "live/backend.hpp"

#include <algorithm>

namespace ksr {

ModuleFollower::ModuleFollower(FollowContext &kernel) : kernel_(kernel) {
    try {
        kernel.wake_on(events_.emplace().fd());
    } catch (const Error &) {
        events_.reset();
    }
    last_load_ = kernel.now();
}

void ModuleFollower::take_events() {
    if (!events_)
        return;
    const ModuleTracepoints::Batch batch = events_->take();
    if (batch.lost)
        last_load_ = lost_at_ = kernel_.now();
    for (const uint64_t load : batch.loads)
        last_load_ = std::max(last_load_, load);
    frees_.insert(frees_.end(), batch.frees.begin(), batch.frees.end());
    free_count_ += batch.frees.size();
    has_events_ |= batch.lost || !batch.loads.empty() || !batch.frees.empty();
}

void ModuleFollower::update(bool has_uevent, uint64_t previous, Changes &changes) {
    take_events();
    if (!events_) {
        const uint64_t generation = kernel_.module_generation();
        has_uevent |= std::exchange(generation_, generation) != generation;
    }
    if (!std::exchange(has_events_, false) && !has_uevent && !is_waiting_)
        return;
    if (!is_waiting_)
        idle_at_ = previous;
    poll(previous, changes);
    copy_tables(changes);
    if (previous == 0) {
        load_count_ = 0;
        return;
    }
    changes.gaps.push_back({lost_at_ > previous ? KSYMRES_MISS_LOST : KSYMRES_MISS_NEAR_CHANGE,
                            previous, kernel_.now()});
    if (is_waiting_)
        return;
    if (events_ ? free_count_ > unload_count_ : unload_count_ + load_count_ == 0)
        changes.gaps.push_back({KSYMRES_MISS_UNSEEN, idle_at_, polled_at_});
    free_count_ = unload_count_ = load_count_ = 0;
}

void ModuleFollower::poll(uint64_t previous, Changes &changes) {
    const uint64_t begun = kernel_.now();
    std::map<Instance, bool> is_live;
    is_waiting_ = false;
    instances_.refresh();
    for (const ListedModule &listed : read_proc_modules()) {
        is_waiting_ |= !listed.live;
        // It has no number just after it is listed, nor just before it is freed.
        if (const uint64_t number = instances_.of(listed.name))
            is_live[{listed.name, number}] = listed.live;
    }
    take_events();
    is_waiting_ |= has_events_;

    record_unloads(is_live, previous, changes);
    for (const auto &[instance, live] : is_live)
        if (live)
            load_count_ +=
                known_.try_emplace(instance, Known{events_ ? last_load_ : kernel_.now()}).second;
    // A module is not listed until a little after its tracepoint.
    constexpr uint64_t longest_until_listed = 100'000'000;
    is_waiting_ |= events_ && previous != 0 && last_load_ > idle_at_ && load_count_ == 0 &&
                   begun < last_load_ + longest_until_listed;
    std::erase_if(frees_, [&](uint64_t time) { return time < begun; });
    polled_at_ = begun;
}

void ModuleFollower::record_unloads(const std::map<Instance, bool> &is_live, uint64_t previous,
                                    Changes &changes) {
    const bool is_timed = events_ && lost_at_ <= polled_at_;
    const uint64_t until =
        is_timed && !frees_.empty() ? std::max(std::ranges::min(frees_), previous) : previous;
    unload_count_ += std::erase_if(known_, [&](const auto &each) {
        const auto &[instance, known] = each;
        // One that is on its way out may have passed its tracepoint, unless none has.
        if (const auto listed = is_live.find(instance);
            listed != is_live.end() && (listed->second || (is_timed && frees_.empty())))
            return false;
        if (known.load_id != 0)
            changes.unloads.push_back({known.load_id, until});
        else
            changes.gaps.push_back({KSYMRES_MISS_UNSEEN, known.from, kernel_.now()});
        return true;
    });
}

// Init regions are freed with no sign, so they are never copied.
void ModuleFollower::copy_tables(Changes &changes) {
    std::map<std::string, uint64_t> wanted;
    for (const auto &[instance, known] : known_) {
        if (known.load_id == 0 && (!instances_.has_sysfs() || module_has_settled(instance.first)))
            wanted.insert(instance);
        else
            is_waiting_ |= known.load_id == 0;
    }
    if (wanted.empty())
        return;
    const std::vector<ListedModule> listed = read_proc_modules();
    KernelMap map;
    try {
        map = kernel_.map({.core = false,
                           .bpf = false,
                           .module = [&](auto &name) { return wanted.contains(name); },
                           .details = true});
    } catch (const Error &error) {
        if (error.code() != EAGAIN)
            throw;
        is_waiting_ = true;
        return;
    }
    // A module that changed meanwhile may be missing from the map.
    const bool is_whole = listed == read_proc_modules();
    instances_.refresh();
    for (auto module = listed.rbegin(); is_whole && module != listed.rend(); ++module) {
        const auto instance = wanted.find(module->name);
        if (instance == wanted.end() || instances_.of(module->name) != instance->second)
            continue;
        const auto image = std::ranges::find(map.images, module->name,
                                             [](const Image &each) { return each.module.name; });
        if (!instances_.has_sysfs() && image != map.images.end() && may_have_init_symbols(*image))
            continue;
        Known &known = known_.at(*instance);
        known.load_id = kernel_.add_load(
            changes, known.from, image != map.images.end() ? *image : Image{{module->name}});
        wanted.erase(instance);
    }
    is_waiting_ |= !wanted.empty();
}

} // namespace ksr
