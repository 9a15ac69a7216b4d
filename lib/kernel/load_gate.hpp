// SPDX-License-Identifier: MIT
//
// Linux hits a BUG_ON() in __module_address() if it looks up an address in a module's init regions
// at the instant that the loader frees them. Our module shuts that out with a lock. eBPF has none,
// and can only keep away while a module is loading.
#pragma once

#include "os/file.hpp"

#include <chrono>
#include <cstdint>
#include <vector>

namespace ksr {

class LoadGate {
public:
    // A load lasts for as long as its driver probes devices.
    static constexpr std::chrono::milliseconds longest_wait{250};

    explicit LoadGate(uint64_t text_start);

    bool guards(uint64_t address) const { return address >= lowest_guarded_; }

    // Waits for loads to end, but only once for one that is slow. A look-up should follow at once.
    // Returns whether there was any to wait for.
    bool wait();

private:
    // Far cheaper to read than /proc/modules, and changed by a load before its init function runs.
    struct Signs {
        uint64_t module_folders = 0;
        uint64_t uevents = 0; // an unload, which could hide a new folder, sends one
        bool operator==(const Signs &) const = default;
    };
    Signs read_signs();
    std::vector<uint64_t> awaited_loads() const;

    uint64_t lowest_guarded_;
    Fd module_folder_;
    Fd uevent_counter_;
    std::optional<Signs> signs_when_open_;
    std::vector<uint64_t> slow_loads_; // as module_instance() tells them apart
};

} // namespace ksr
