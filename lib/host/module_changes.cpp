// SPDX-License-Identifier: MIT
#include "host/module_changes.hpp"

#include "base/file.hpp"
#include "base/number.hpp"
#include "host/proc_modules.hpp"

#include <array>
#include <unistd.h>

namespace ksr {
namespace {

// A module sends a uevent when it has loaded, and another before its memory is freed.
class UeventCounter final : public ChangeCounter {
public:
    std::optional<uint64_t> read() const noexcept override {
        std::array<char, 24> buffer;
        const ssize_t size = pread(count_.get(), buffer.data(), buffer.size(), 0);
        std::string_view text(buffer.data(), std::max<ssize_t>(size, 0));
        return take_number(text);
    }

private:
    Fd count_ = open_for_reading("/sys/kernel/uevent_seqnum");
};

PollResult poll_modules() {
    PollResult result;
    for (const ListedModule &module : read_proc_modules()) {
        for (const uint64_t fact :
             {module_instance(module.name), module.base, module.size, uint64_t{module.live},
              uint64_t{std::hash<std::string>()(module.name)}})
            result.fingerprint = add_to_fingerprint(result.fingerprint, fact);
        result.settled &= module.live;
    }
    return result;
}

} // namespace

ChangeDetector::Source procfs_module_change_source() {
    // A module is shown as live a moment before it drops its init regions.
    auto poll = [last = std::optional<uint64_t>(), grace = GraceTimer()](bool) mutable {
        const PollResult now = poll_modules();
        if (std::exchange(last, now.fingerprint).value_or(now.fingerprint) != now.fingerprint)
            grace.begin();
        return PollResult{now.fingerprint, now.settled && grace.is_over()};
    };
    return {poll, [] { return std::make_unique<UeventCounter>(); }, 8};
}

} // namespace ksr
