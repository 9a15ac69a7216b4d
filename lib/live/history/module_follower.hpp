// SPDX-License-Identifier: MIT
#pragma once

#include "live/ebpf/module_tripwire.hpp"
#include "live/history/watched_kernel.hpp"

namespace ksr {

// Surveys tell which modules came and went, and the tracepoints when. Those do not say which module
// they are about, so a stay runs from the last load before it was seen, to the first free after.
// Without the tracepoints, it runs from the first update that sees it to the last.
class ModuleFollower {
public:
    explicit ModuleFollower(WatchedKernel &kernel);

    // The previous time is that of the last update.
    void update(bool has_news, uint64_t previous, Changes &changes);

    // Something is under way whose end may give no sign.
    bool is_waiting() const { return is_waiting_; }

private:
    // A name, and the number that tells its loads apart.
    using Instance = std::pair<std::string, uint64_t>;

    struct Known {
        uint64_t from;
        uint64_t stay = 0; // none until its table has been copied
    };

    void take_events();
    void survey(uint64_t previous, Changes &changes);
    void end_stays(const std::map<Instance, bool> &is_live, uint64_t previous, Changes &changes);
    void copy_tables(Changes &changes);

    WatchedKernel &kernel_;
    std::optional<ModuleTracepoints> events_;
    uint64_t generation_ = 0; // serves where there are no events
    std::map<Instance, Known> known_;
    bool is_waiting_ = true;

    uint64_t last_load_ = 0;
    std::vector<uint64_t> frees_; // since the last survey began
    uint64_t surveyed_at_ = 0;
    uint64_t lost_at_ = 0;
    bool has_events_ = false; // that no survey has followed

    // Since nothing was last under way. More frees than departures tell of a module that no
    // survey saw.
    uint64_t calm_at_ = 0;
    size_t free_count_ = 0;
    size_t departure_count_ = 0;
    size_t arrival_count_ = 0;
};

} // namespace ksr
