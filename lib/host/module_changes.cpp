// SPDX-License-Identifier: MIT
#include "host/module_changes.hpp"

#include "base/file.hpp"
#include "base/number.hpp"
#include "host/module_instances.hpp"
#include "host/proc_modules.hpp"

#include <algorithm>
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

class ModulePoller {
public:
    PollResult poll() {
        instances_.refresh();
        const std::vector<ListedModule> modules = read_proc_modules();
        uint64_t fingerprint = 0;
        for (const ListedModule &module : modules)
            for (const uint64_t fact :
                 {instances_.of(module.name), module.base, module.size, uint64_t{module.live},
                  uint64_t{std::hash<std::string>()(module.name)}})
                fingerprint = add_to_fingerprint(fingerprint, fact);

        // A module sends its uevent before it drops its init regions. Checking that it has done so
        // is slow, and vouches only for a list that is read afterwards.
        if (std::exchange(last_, fingerprint) != fingerprint)
            has_settled_ = false;
        else if (has_settled_)
            return {fingerprint, true};
        else
            has_settled_ = std::ranges::all_of(modules, module_has_settled, &ListedModule::name);
        return {fingerprint, false};
    }

private:
    ModuleInstances instances_;
    std::optional<uint64_t> last_;
    bool has_settled_ = false;
};

} // namespace

ChangeDetector::Source procfs_module_change_source() {
    return {[poller = std::make_shared<ModulePoller>()](bool) { return poller->poll(); },
            [] { return std::make_unique<UeventCounter>(); }, 8};
}

} // namespace ksr
