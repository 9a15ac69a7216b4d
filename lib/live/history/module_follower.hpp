// SPDX-License-Identifier: MIT
#pragma once

#include "host/module_instances.hpp"
#include "live/ebpf/module_tracepoints.hpp"
#include "live/history/follow_context.hpp"

namespace ksr {

// Polling /proc/modules tells which modules came and went, and the tracepoints tell when. The
// events do not name the module, so it is recorded from the last load before it was seen to the
// first free after. Without the tracepoints, it is recorded from the first update that sees it to
// the last.
class ModuleFollower {
public:
    explicit ModuleFollower(FollowContext &kernel);

    // The previous time is that of the last update.
    void update(bool has_uevent, uint64_t previous, Changes &changes);

    // A change is in progress whose end may raise no event.
    bool is_waiting() const { return is_waiting_; }

private:
    // A name, and the number that tells its loads apart.
    using Instance = std::pair<std::string, uint64_t>;

    struct Known {
        uint64_t from;
        uint64_t load_id = 0; // none until its table has been copied
    };

    void take_events();
    void poll(uint64_t previous, Changes &changes);
    void record_unloads(const std::map<Instance, bool> &is_live, uint64_t previous,
                        Changes &changes);
    void copy_tables(Changes &changes);

    FollowContext &kernel_;
    ModuleInstances instances_;
    std::optional<ModuleTracepoints> events_;
    uint64_t generation_ = 0; // serves where there are no events
    std::map<Instance, Known> known_;
    bool is_waiting_ = true;

    uint64_t last_load_ = 0;
    std::vector<uint64_t> frees_; // since the last poll began
    uint64_t polled_at_ = 0;
    uint64_t lost_at_ = 0;
    bool has_events_ = false; // that no poll has followed

    // Since nothing was last under way. More frees than unloads tell of a module that no
    // poll saw.
    uint64_t idle_at_ = 0;
    size_t free_count_ = 0;
    size_t unload_count_ = 0;
    size_t load_count_ = 0;
};

} // namespace ksr
