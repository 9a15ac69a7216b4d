// SPDX-License-Identifier: MIT
#include "host/module_instances.hpp"

#include "host/change_detector.hpp"
#include "host/proc_modules.hpp"

#include <algorithm>
#include <unistd.h>

namespace ksr {

void ModuleInstances::refresh() {
    if (has_sysfs() && access("/sys/module/kernel", F_OK) == 0)
        return;
    if (!uevents_ || !uevents_->descriptor() || mark_->in_child()) {
        mark_.emplace();
        uevents_.emplace();
        lost_in_ = next_generation();
    }
    const Uevents::Summary summary = uevents_->take();
    for (const std::string &name : summary.removed_modules)
        removed_in_[name] = next_generation();
    if (summary.lost)
        lost_in_ = next_generation();
}

uint64_t ModuleInstances::of(const std::string &name) const {
    if (has_sysfs())
        return module_instance(name);
    const auto removed = removed_in_.find(name);
    return std::max(lost_in_, removed != removed_in_.end() ? removed->second : 0);
}

} // namespace ksr
