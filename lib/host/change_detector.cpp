// SPDX-License-Identifier: MIT
#include "host/change_detector.hpp"

#include "base/clock.hpp"
#include "base/error.hpp"

#include <utility>

namespace ksr {
namespace {

// Bounds what a tripwire can miss, such as the events of a processor that came online later.
constexpr std::chrono::seconds longest_trust(1);

uint64_t next_generation() {
    static std::atomic<uint64_t> last{1};
    return ++last;
}

} // namespace

std::chrono::nanoseconds coarse_time() noexcept {
    return read_clock(CLOCK_MONOTONIC_COARSE);
}

// Loads in the reverse of the order in which a survey stores, so the generation is the newest.
uint64_t ChangeDetector::peek() const noexcept {
    const Tripwire *tripwire = trusted_.load();
    if (!tripwire || tripwire->read() != reading_.load() || coarse_time() >= trusted_until_.load())
        return 0;
    return generation_.load();
}

uint64_t ChangeDetector::generation() {
    if (!known_this_call_ && peek() == 0)
        return surveyed_generation();
    known_this_call_ = true;
    return generation_;
}

std::optional<uint64_t> ChangeDetector::read_tripwire() {
    if (++surveys_ == subject_.surveys_before_tripwire && subject_.set_tripwire) {
        try {
            tripwire_ = tripwires_.emplace_back(subject_.set_tripwire()).get();
        } catch (const Error &) {
            // Surveys do as well, only slower.
        }
    }
    const std::optional<uint64_t> reading = tripwire_ ? tripwire_->read() : std::nullopt;
    if (tripwire_ && !reading) {
        tripwire_ = nullptr;
        surveys_ = 0;
    }
    return reading;
}

uint64_t ChangeDetector::surveyed_generation() {
    if (surveyed_this_call_)
        return generation_;
    const std::optional<uint64_t> reading = read_tripwire();
    const Survey survey = subject_.survey(reading != last_reading_);
    last_reading_ = reading;

    const bool trust = reading && survey.settled;
    if (!trust)
        trusted_ = nullptr;
    if (std::exchange(fingerprint_, survey.fingerprint) != survey.fingerprint)
        generation_ = next_generation();
    if (trust) {
        trusted_until_ = coarse_time() + longest_trust;
        reading_ = *reading;
        trusted_ = tripwire_;
    }
    known_this_call_ = surveyed_this_call_ = true;
    return generation_;
}

} // namespace ksr
