// SPDX-License-Identifier: MIT
#include "kernel/load_gate.hpp"

#include "kernel/proc_modules.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <fcntl.h>
#include <limits>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

namespace ksr {
namespace {

uint64_t lowest_module_address([[maybe_unused]] uint64_t text_start) {
#if defined(__x86_64__)
    // Modules start at the end of the image's 512 MiB or 1 GiB.
    constexpr uint64_t step = 512 << 20;
    return text_start - text_start % step + step;
#else
    return 0;
#endif
}

} // namespace

LoadGate::LoadGate(uint64_t text_start) : lowest_guarded_(lowest_module_address(text_start)) {
    if (access("/proc/modules", F_OK) != 0)
        lowest_guarded_ = std::numeric_limits<uint64_t>::max();
}

LoadGate::Signs LoadGate::read_signs() {
    if (!module_folder_) {
        module_folder_ = Fd(open("/sys/module", O_PATH | O_CLOEXEC));
        uevent_counter_ = Fd(open("/sys/kernel/uevent_seqnum", O_RDONLY | O_CLOEXEC));
    }
    Signs signs;
    std::array<char, 24> text{};
    if (const ssize_t length = pread(uevent_counter_.get(), text.data(), text.size(), 0);
        length > 0)
        std::from_chars(text.data(), text.data() + length, signs.uevents);
    if (struct stat status{}; fstat(module_folder_.get(), &status) == 0)
        signs.module_folders = status.st_nlink;
    return signs;
}

std::vector<uint64_t> LoadGate::awaited_loads() const {
    std::vector<uint64_t> loads;
    for (const ListedModule &module : read_proc_modules())
        if (is_loading(module))
            loads.push_back(module_instance(module.name));
    std::erase_if(loads, [&](uint64_t load) { return std::ranges::count(slow_loads_, load); });
    return loads;
}

bool LoadGate::wait() {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point deadline = Clock::now() + longest_wait;
    bool waited = false;
    for (Signs signs; (signs = read_signs()) != signs_when_open_;) {
        const std::vector<uint64_t> loads = awaited_loads();
        waited |= !loads.empty();
        if (Clock::now() >= deadline) {
            slow_loads_.insert(slow_loads_.end(), loads.begin(), loads.end());
            signs_when_open_ = signs;
            break;
        }
        if (loads.empty())
            signs_when_open_ = signs;
        else
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return waited;
}

} // namespace ksr
