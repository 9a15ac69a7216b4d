// SPDX-License-Identifier: MIT
//
// Which module or BPF code held which addresses when. Times are on CLOCK_MONOTONIC.
#pragma once

#include "core/kernel_map.hpp"

#include <array>
#include <deque>
#include <ksymres/history.h>
#include <map>
#include <tuple>
#include <variant>

namespace ksr {

constexpr uint64_t one_second = 1'000'000'000;
constexpr uint64_t end_of_time = UINT64_MAX;

// One load of some code. It held its addresses for certain at both times, and all between them.
struct Stay {
    uint64_t id; // larger for each that is recorded later
    uint64_t from;
    uint64_t until = end_of_time;
    std::variant<Image, Span> code;

    std::vector<Range> ranges() const;
};

struct Departure {
    uint64_t id;
    uint64_t until;
};

// A time in which some code may have been there that has no stay.
struct Doubt {
    ksymres_miss reason;
    uint64_t from;
    uint64_t until;
};

// What one look at the kernel adds.
struct Changes {
    uint64_t time = 0; // stays that have not ended last at least until this
    std::vector<Stay> arrivals;
    std::vector<Departure> departures;
    std::vector<Doubt> doubts;

    bool empty() const { return arrivals.empty() && departures.empty() && doubts.empty(); }
};

class Timeline {
public:
    struct Found {
        const Stay *stay = nullptr; // valid until the next apply()
        Range range;
        bool was_ever_held = false;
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

    // These add to a map of the core. The second adds the code that never shared an address with
    // other code, and returns whether that is all of it.
    void add_code_at(uint64_t time, KernelMap &map) const;
    bool add_unshared_code(KernelMap &map) const;

private:
    // Ranges of about one size are neighbours, which bounds the search for those around an address.
    struct Place {
        unsigned size_bits;
        uint64_t start;
        uint64_t size;

        explicit Place(Range range);
        Place(unsigned bits, uint64_t address) : size_bits(bits), start(address), size(~0ULL) {}
        bool operator<(const Place &other) const {
            return std::tie(size_bits, start, size) <
                   std::tie(other.size_bits, other.start, other.size);
        }
    };
    // Each keeps its stays by time, and then by ID.
    using Occupants = std::map<std::pair<uint64_t, uint64_t>, const Stay *>;

    void add(const Stay &stay);
    void add(Doubt doubt);
    void remove(uint64_t id);
    void forget_oldest();

    const uint64_t memory_limit_;
    uint64_t memory_ = 0;
    uint64_t first_ = 0;
    uint64_t last_ = 0;
    Range hull_;
    std::map<uint64_t, Stay> stays_;
    std::map<Place, Occupants> places_;
    uint64_t size_bits_in_use_ = 0;
    std::deque<uint64_t> ended_;
    std::array<std::deque<Doubt>, KSYMRES_MISS_LOST + 1> doubts_; // by reason, then by time
};

} // namespace ksr
