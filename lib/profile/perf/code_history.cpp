// SPDX-License-Identifier: MIT
#include "profile/perf/code_history.hpp"

#include <algorithm>
#include <map>

namespace ksr {

void CodeHistory::remove_module(std::string name, uint64_t time) {
    changes_.push_back({time, true, {LoadedCode::Kind::module, std::move(name)}});
}

void CodeHistory::add_symbol(LoadedCode symbol, uint64_t time) {
    changes_.push_back({time, false, std::move(symbol)});
}

void CodeHistory::remove_symbol(LoadedCode symbol, uint64_t time) {
    changes_.push_back({time, true, std::move(symbol)});
}

void CodeHistory::place_modules() {
    std::ranges::stable_sort(code_, {}, [](const LoadedCode &code) { return code.range.start; });
    for (size_t i = 0; i < code_.size(); ++i) {
        Range &range = code_[i].range;
        if (i + 1 < code_.size())
            range.size = std::min(range.size, code_[i + 1].range.start - range.start);
        modules_.add(range, 0, i);
    }
}

bool CodeHistory::lost_records_between(uint64_t from, uint64_t until) const {
    const auto loss = std::ranges::lower_bound(losses_, from);
    return loss != losses_.end() && *loss <= until;
}

LoadedCode::Unloads CodeHistory::unloads_between(uint64_t from, uint64_t until,
                                                 bool is_watched) const {
    if (lost_records_between(from, until))
        return LoadedCode::Unloads::lost;
    return is_watched ? LoadedCode::Unloads::recorded : LoadedCode::Unloads::not_watched;
}

void CodeHistory::replay_changes(Watched watched) {
    std::map<std::string, size_t> modules;
    for (size_t i = 0; i < code_.size(); ++i) {
        code_[i].unloads = unloads_between(0, UINT64_MAX, watched.modules);
        modules[code_[i].name] = i;
    }
    struct Load {
        size_t index;
        uint64_t time;
    };
    std::map<uint64_t, Load> loaded; // by address

    for (auto &[time, is_removal, code] : changes_) {
        if (code.kind == LoadedCode::Kind::module) {
            if (const auto module = modules.extract(code.name)) {
                LoadedCode &removed = code_[module.mapped()];
                modules_.add(removed.range, time, RangeHistory::nothing);
                removed.unloads = unloads_between(0, time, true);
            }
        } else if (!is_removal) {
            symbols_.add(code.range, time, code_.size());
            loaded[code.range.start] = {code_.size(), time};
            code.unloads = unloads_between(time, UINT64_MAX, watched.symbols);
            code_.push_back(std::move(code));
        } else {
            symbols_.add(code.range, time, RangeHistory::nothing);
            if (const auto load = loaded.extract(code.range.start)) {
                LoadedCode &removed = code_[load.mapped().index];
                if (removed.name == code.name)
                    removed.unloads = unloads_between(load.mapped().time, time, true);
            }
        }
    }
    changes_ = {};
}

void CodeHistory::finish(Watched watched) {
    std::ranges::sort(losses_);
    // In a recording with no times, this leaves unknown whatever was ever removed.
    std::ranges::stable_sort(changes_, {}, [](const Change &change) {
        return std::pair(change.time, change.is_removal);
    });
    place_modules();
    replay_changes(watched);
    modules_.finish();
    symbols_.finish();
}

const LoadedCode *CodeHistory::at(uint64_t address, uint64_t time) const {
    for (const RangeHistory *history : {&symbols_, &modules_})
        if (const uint32_t index = history->at(address, time); index != RangeHistory::nothing)
            return &code_[index];
    return nullptr;
}

} // namespace ksr
