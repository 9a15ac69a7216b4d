// SPDX-License-Identifier: MIT
#include "profile/perf/recording_clock.hpp"

#include "host/code_age.hpp"

namespace ksr {

RecordingClock::RecordingClock(const Recording &recording)
    : last_record_(recording.last_time), last_written_(recording.last_written),
      recordings_now_(read_perf_clock(recording.events.clock())),
      now_(std::chrono::system_clock::now()) {}

uint64_t RecordingClock::at(WallTime time) const {
    if (!recordings_now_ || time > last_written_)
        return never;
    const uint64_t age = std::chrono::nanoseconds(now_ - std::min(time, now_)).count();
    // Zero is the time of samples that have none.
    return age < *recordings_now_ ? *recordings_now_ - age : 1;
}

uint64_t RecordingClock::latest_at(WallTime time) const {
    const auto awake = read_clock(CLOCK_MONOTONIC);
    return at(time + (read_clock(CLOCK_BOOTTIME) - awake));
}

bool RecordingClock::fits_this_boot() const {
    constexpr uint64_t second = 1'000'000'000;
    const uint64_t written = at(last_written_);
    return written != never && written + second - last_record_ < 10 * second;
}

} // namespace ksr
