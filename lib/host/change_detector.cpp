// SPDX-License-Identifier: MIT
#include "host/change_detector.hpp"

#include "base/clock.hpp"
#include "base/error.hpp"

#include <utility>

namespace ksr {
namespace {

// The count of uevents shows a new module only once it has finished loading. Until then its
// addresses are unknown, and this bounds that time.
constexpr std::chrono::seconds longest_without_poll(1);

} // namespace

uint64_t next_generation() {
    static std::atomic<uint64_t> last{1};
    return ++last;
}

std::chrono::nanoseconds coarse_time() noexcept {
    return read_clock(CLOCK_MONOTONIC_COARSE);
}

// Loads in the reverse of the order in which a poll stores, so the generation is the newest.
uint64_t ChangeDetector::peek() const noexcept {
    const ChangeCounter *counter = trusted_.load();
    if (!counter || counter->read() != reading_.load() || coarse_time() >= trusted_until_.load())
        return 0;
    return generation_.load();
}

uint64_t ChangeDetector::generation() {
    if (!known_this_call_ && peek() == 0)
        return polled_generation();
    known_this_call_ = true;
    return generation_;
}

std::optional<uint64_t> ChangeDetector::read_counter() {
    if (++polls_ == source_.polls_before_counter && source_.open_counter) {
        try {
            counter_ = counters_.emplace_back(source_.open_counter()).get();
        } catch (const Error &) {
            // Polls do as well, only slower.
        }
    }
    const std::optional<uint64_t> reading = counter_ ? counter_->read() : std::nullopt;
    if (counter_ && !reading) {
        trusted_ = nullptr;
        std::exchange(counter_, nullptr)->retire();
        polls_ = 0;
    }
    return reading;
}

uint64_t ChangeDetector::polled_generation() {
    if (polled_this_call_)
        return generation_;
    const std::optional<uint64_t> reading = read_counter();
    const PollResult result = source_.poll(reading != last_reading_);
    last_reading_ = reading;

    const bool trust = reading && result.settled;
    if (!trust)
        trusted_ = nullptr;
    if (std::exchange(fingerprint_, result.fingerprint) != result.fingerprint)
        generation_ = next_generation();
    if (trust) {
        trusted_until_ = coarse_time() + longest_without_poll;
        reading_ = *reading;
        trusted_ = counter_;
    }
    known_this_call_ = polled_this_call_ = true;
    return generation_;
}

} // namespace ksr
