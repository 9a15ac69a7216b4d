// SPDX-License-Identifier: MIT
#pragma once

#include "profile/perf/recording.hpp"

namespace ksr {

// Converts this machine's wall time to a recording's clock, taking the recording to be of this
// boot.
class RecordingClock {
public:
    // For a time after the recording was written, and for any if the caller may not use perf.
    static constexpr uint64_t never = UINT64_MAX;

    explicit RecordingClock(const Recording &recording);

    uint64_t at(WallTime time) const;
    // A suspend stops perf's clock, and so makes all that came before it seem older. This allows
    // for that.
    uint64_t latest_at(WallTime time) const;
    // Whether the file was written just after its last record, as it is if both are of this boot.
    bool fits_this_boot() const;

private:
    uint64_t last_record_;
    WallTime last_written_;
    // One moment, on both clocks.
    std::optional<uint64_t> recordings_now_;
    WallTime now_;
};

} // namespace ksr
