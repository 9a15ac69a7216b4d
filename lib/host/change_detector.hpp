// SPDX-License-Identifier: MIT
//
// Tells when modules or BPF code have changed, as cheaply as the kernel allows.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace ksr {

// CLOCK_MONOTONIC to within a few milliseconds, with no system call.
std::chrono::nanoseconds coarse_time() noexcept;

// A counter that the kernel bumps when something may have changed. Reading it replaces a poll.
class ChangeCounter {
public:
    virtual ~ChangeCounter() = default;
    // For any thread. Nothing if it has stopped working.
    virtual std::optional<uint64_t> read() const noexcept = 0;
    // Frees what the kernel holds for one that has stopped. Other threads may still be reading it.
    virtual void retire() {}
};

// What one poll of the kernel's state found.
struct PollResult {
    uint64_t fingerprint = 0;
    // False while a change is in progress whose end will not bump the counter.
    bool settled = true;
};

// Two small counts that change together must not cancel out, so the first is spread beforehand.
inline uint64_t add_to_fingerprint(uint64_t fingerprint, uint64_t value) {
    const auto spread = [](uint64_t number) {
        number = (number + 1) * 0x9e3779b97f4a7c15;
        return number ^ number >> 29;
    };
    return spread(spread(fingerprint) ^ value);
}

// Larger than any before it in this process.
uint64_t next_generation();

// The generation changes whenever the fingerprint does. Each call polls the kernel, until there
// have been enough polls to repay opening a counter. From then on a call polls only if the counter
// has moved, a change is in progress, or a second has passed.
class ChangeDetector {
public:
    struct Source {
        std::function<PollResult(bool counter_moved)> poll;
        std::function<std::unique_ptr<ChangeCounter>()> open_counter; // may be empty, and may throw
        unsigned polls_before_counter = 0;
    };

    explicit ChangeDetector(Source source) : source_(std::move(source)) {}

    // For any thread: the generation, or zero if it takes a poll to tell.
    uint64_t peek() const noexcept;

    // Makes the next poll open the counter, unless that has been tried.
    void open_counter_early() {
        if (polls_ + 1 < source_.polls_before_counter)
            polls_ = source_.polls_before_counter - 1;
    }
    bool has_counter() const { return counter_ != nullptr; }

    void begin_call() { known_this_call_ = polled_this_call_ = false; }
    // No older than the call. Later generations are larger, even those of another detector.
    uint64_t generation();
    // The same, but always by a poll: the counter may lag behind code that is just appearing.
    uint64_t polled_generation();

private:
    std::optional<uint64_t> read_counter();

    std::atomic<const ChangeCounter *> trusted_{};
    std::atomic<uint64_t> reading_{};
    std::atomic<std::chrono::nanoseconds> trusted_until_{};
    std::atomic<uint64_t> generation_{};

    Source source_;
    ChangeCounter *counter_ = nullptr;
    std::vector<std::unique_ptr<ChangeCounter>> counters_; // a reader may still be in a broken one
    std::optional<uint64_t> last_reading_;
    std::optional<uint64_t> fingerprint_;
    uint64_t polls_ = 0;
    bool known_this_call_ = false;
    bool polled_this_call_ = false;
};

} // namespace ksr
