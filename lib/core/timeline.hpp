// SPDX-License-Identifier: MIT
//
// Which module or BPF code held which addresses when. Times are on CLOCK_MONOTONIC.
#pragma once

#include "core/kernel_map.hpp"

#include <array>
#include <deque>
#include <ksymres/history.h>
#include <map>
#include <variant>

namespace ksr {

constexpr uint64_t one_second = 1'000'000'000;
constexpr uint64_t end_of_time = UINT64_MAX;

// One load of some code. It held its addresses for certain at both times, and all between them.
struct CodeLoad {
    uint64_t id; // larger for each that is recorded later
    uint64_t from;
    uint64_t until = end_of_time;
    std::variant<Image, Span> code;

    std::vector<Range> ranges() const;
};

struct CodeUnload {
    uint64_t id;
    uint64_t until;
};

// A period in which code may have been loaded that was not recorded.
struct HistoryGap {
    ksymres_miss reason;
    uint64_t from;
    uint64_t until;
};

// What one update of a history adds.
struct Changes {
    uint64_t time = 0; // loads that have not ended last at least until this
    std::vector<CodeLoad> loads;
    std::vector<CodeUnload> unloads;
    std::vector<HistoryGap> gaps;

    bool empty() const { return loads.empty() && unloads.empty() && gaps.empty(); }
};

class Timeline {
public:
    struct Found {
        const CodeLoad *load = nullptr; // valid until the next apply()
        Range range;
        bool was_ever_held = false;
    };

    // For questions that have no time. Both leave out code that shared an address with other code.
    struct Untimed {
        KernelMap proven;
        // Also has code whose addresses may have been those of code that was not recorded.
        KernelMap likely;
        bool omits_code = false; // from `proven`
    };

    explicit Timeline(uint64_t memory_limit = UINT64_MAX) : memory_limit_(memory_limit) {}
    Timeline(const Timeline &) = delete;
    Timeline &operator=(const Timeline &) = delete;

    // EBADMSG if they do not fit those before.
    void apply(const Changes &changes);

    uint64_t first() const { return first_; }
    uint64_t last() const { return last_; }
    // Covers every address that was ever held.
    Range hull() const { return hull_; }

    Found find(uint64_t address, uint64_t time) const;
    // Why an address outside the core had no name at that time.
    ksymres_miss miss_at(uint64_t time) const;

    // These add the loaded code to a map of the core.
    KernelMap map_at(uint64_t time, KernelMap core) const;
    Untimed map_untimed(const KernelMap &core) const;

private:
    // A range of 2^n bytes or more, but less than twice that, holds one or two multiples of 2^n,
    // and one of them is next to each of its addresses. Ranges that hold the same address never
    // overlap in time, so under each such anchor they are searched by time alone.
    using Anchor = std::pair<unsigned, uint64_t>; // n, and the multiple
    struct Anchored {
        Range hull;
        std::map<std::pair<uint64_t, uint64_t>, Found> by_time; // and then by ID
    };

    std::vector<std::pair<uint64_t, uint64_t>> periods_of_unrecorded_code() const;
    void add(const CodeLoad &load);
    void add(HistoryGap gap);
    void remove(uint64_t id);
    void forget_oldest();

    const uint64_t memory_limit_;
    uint64_t memory_ = 0;
    uint64_t first_ = 0;
    uint64_t last_ = 0;
    Range hull_;
    std::map<uint64_t, CodeLoad> loads_;
    uint64_t last_initial_id_ = 0;    // of the code that was there at the start
    std::vector<CodeLoad> withdrawn_; // kept only without a memory limit
    std::map<Anchor, Anchored> anchors_;
    uint64_t size_bits_in_use_ = 0;
    std::deque<uint64_t> ended_;
    std::array<std::deque<HistoryGap>, KSYMRES_MISS_LOST + 1> gaps_; // by reason, then by time
};

} // namespace ksr
