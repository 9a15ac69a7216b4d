// SPDX-License-Identifier: MIT
#include "served/module_set.hpp"

#include "base/checksum.hpp"
#include "base/file.hpp"
#include "base/folder.hpp"
#include "host/host.hpp"
#include "host/proc_modules.hpp"

#include <unordered_map>

namespace ksr {

ModuleSet ModuleSet::read() {
    const std::string boot = boot_id();
    const std::vector<FolderEntry> folders = list_folder("/sys/module");
    if (boot.empty() || folders.empty())
        throw Error(ENOENT, "without /proc and /sys, nothing shows that a copy is true");

    ModuleSet set;
    set.state = set.core_key = checksum(boot);
    // sysfs never gives an inode number twice. Its folders count even if /proc/modules is masked.
    std::unordered_map<std::string_view, uint64_t> inodes;
    for (const FolderEntry &folder : folders) {
        inodes.emplace(folder.name, folder.inode);
        set.state += checksum(folder.name, folder.inode);
    }
    for (const ListedModule &module : read_proc_modules()) {
        const auto inode = inodes.find(module.name);
        if (!module.live || inode == inodes.end())
            throw ModulesChanging();
        const std::string identity =
            module.name + ' ' + std::to_string(inode->second) + ' ' + std::to_string(module.size);
        set.modules.push_back({module.name, checksum(identity, set.core_key)});
        set.state = checksum(identity, set.state);
    }
    // A live patch's symbols change when a module that it patches loads, and stay so when it goes.
    if (!list_folder("/sys/kernel/livepatch").empty())
        set.state = checksum(read_file("/sys/kernel/uevent_seqnum", page_size), set.state);
    return set;
}

void ModuleSet::require_unchanged() const {
    if (read().state != state)
        throw ModulesChanging();
}

void ModuleSet::require_settled() const {
    for (const Entry &module : modules)
        if (!module_has_settled(module.name))
            throw ModulesChanging();
}

} // namespace ksr
