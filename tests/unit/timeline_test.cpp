// SPDX-License-Identifier: MIT
#include "core/timeline.hpp"

#include <algorithm>
#include <gtest/gtest.h>
#include <random>

namespace {

using namespace ksr;

Range range_of(const CodeLoad &load) {
    return std::get<Span>(load.code).reach;
}

TEST(Timeline, FindsWhatAPlainSearchFinds) {
    constexpr uint64_t area = 0xffffffffc0000000;
    constexpr uint64_t duration = 300;
    std::mt19937_64 chance(1);
    Timeline timeline;
    std::vector<CodeLoad> loads;
    for (uint64_t time = 1; time <= duration; ++time) {
        const Range range{area + chance() % 1024, 1 + chance() % (1 << chance() % 10)};
        Changes changes{time, {{time, time, end_of_time, Span{.reach = range}}}};
        for (CodeLoad &load : loads)
            if (load.until == end_of_time && range_of(load).clipped_to(range).size != 0)
                changes.unloads.push_back({load.id, load.until = time - 1});
        loads.push_back(changes.loads.front());
        timeline.apply(changes);
    }
    for (int i = 0; i < 10'000; ++i) {
        const uint64_t address = area - 16 + chance() % 1600;
        const uint64_t time = chance() % (duration + 1);
        const auto holds = [&](const CodeLoad &load) { return range_of(load).contains(address); };
        const auto right = std::ranges::find_if(loads, [&](const CodeLoad &load) {
            return holds(load) && load.from <= time && time <= load.until;
        });
        const Timeline::Found found = timeline.find(address, time);
        ASSERT_EQ(found.load ? found.load->id : 0, right != loads.end() ? right->id : 0);
        ASSERT_EQ(found.was_ever_held, std::ranges::any_of(loads, holds));
    }
}

} // namespace
