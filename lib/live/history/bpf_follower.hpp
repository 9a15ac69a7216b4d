// SPDX-License-Identifier: MIT
#pragma once

#include "host/ksymbol_events.hpp"
#include "live/history/follow_context.hpp"

namespace ksr {

// A program's event has its name and size. A trampoline's size must be read from the kernel's list
// while it is loaded. Without events, any change ends every record and starts a new one.
class BpfFollower {
public:
    explicit BpfFollower(FollowContext &kernel);

    // The events of a processor that was offline need this again.
    void listen();

    // The previous time is that of the last update.
    void update(uint64_t previous, Changes &changes);

    bool is_waiting() const { return !unsized_.empty() || (events_ && lost_since_); }

private:
    struct Present {
        uint64_t load_id;
        uint64_t end; // of its addresses
        bool was_announced;
    };

    void take_events(uint64_t until, Changes &changes);
    void take(const KsymbolEvent &event, std::optional<bool> is_listed, Changes &changes);
    void record_load(Span code, uint64_t from, bool was_announced, Changes &changes);
    void mark_events_lost(uint64_t since, Changes &changes);
    std::vector<Span> list();
    void compare_with_list(Changes &changes);

    FollowContext &kernel_;
    const bool sizes_are_exact_;
    std::optional<KsymbolEvents> events_;
    uint64_t generation_ = 0; // serves where there are no events
    bool has_reopened_ = false;
    uint64_t read_until_ = 0;
    uint64_t gaps_until_ = 0; // the events up to this have gaps between them
    std::optional<uint64_t> lost_since_;
    std::optional<uint64_t> recheck_at_;

    // By address.
    std::map<uint64_t, Present> present_;
    std::map<uint64_t, KsymbolEvent> unsized_;
    std::map<uint64_t, uint64_t> last_event_; // of this update
};

} // namespace ksr
